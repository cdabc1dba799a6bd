"""What a notebook shows, and the example in the manual."""

import re
from pathlib import Path

import nbformat
import pytest
from matplotlib.figure import Figure
from nbclient import NotebookClient

from prunery import Conflict, PruneryClassifier, PruneryRegressor
from tests.support.calls import churn

DOCS = Path(__file__).parents[2] / "docs"


def test_the_example_runs(tmp_path, monkeypatch):
    monkeypatch.setenv("PRUNERY_DATA_DIR", str(tmp_path / "store"))
    notebook = nbformat.read(DOCS / "example.ipynb", as_version=4)
    resources = {"metadata": {"path": tmp_path}}
    manager = NotebookClient(notebook, resources=resources, timeout=600)
    manager.execute()
    shown = [out.get("data", {}) for cell in notebook.cells for out in cell.get("outputs", ())]
    assert sum("<svg" in each.get("text/html", "") for each in shown) >= 2
    assert any("image/png" in each for each in shown)
    assert (tmp_path / "tree.json").exists()


def test_the_evidence_as_frames_and_figures():
    frame = churn(4)
    tree = PruneryClassifier(preset="baseline").fit(frame.drop("churn"), frame["churn"])
    evidence, folds = tree.evidence("contract"), tree.out_of_fold()
    accuracy = evidence.metrics.filter(metric="accuracy")["value"].item()
    assert accuracy == pytest.approx((folds["truth"] == folds["prediction"]).mean())
    assert evidence.slices.filter(metric="accuracy")["rows"].sum() == 400
    assert evidence.stability["condition"][0] in tree.rules()

    roc = evidence.plot_roc().axes[0].lines[1]
    assert roc.get_ydata().tolist() == evidence.roc["true_positive_rate"].to_list()
    figure = Figure()
    plots = evidence.plot_precision_recall, evidence.plot_gains, evidence.plot_calibration
    for plot, axes in zip([*plots, tree.plot_depth], figure.subplots(4), strict=True):
        assert plot(axes) is figure
        assert axes.lines
    numbers = PruneryRegressor(preset="baseline").fit(frame.drop("tenure"), frame["tenure"])
    with pytest.raises(Conflict, match="no roc"):
        numbers.evidence().plot_roc()


def test_a_tables_text_stays_text():
    frame = churn(3).rename({"tenure": "<script>a", "churn": "<script>b"})
    tree = PruneryClassifier()
    assert "PruneryClassifier" in tree._repr_html_()
    page = tree.fit(frame[:, :3], frame[:, 3])._repr_mimebundle_()["text/html"]
    assert re.search("Nested CV.*<svg", page, re.DOTALL)
    assert "&lt;script&gt;a" in page
    assert "<script" not in page

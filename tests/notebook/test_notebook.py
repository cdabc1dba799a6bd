"""What a notebook shows, and the example in the manual."""

import re
from pathlib import Path

import nbformat
from nbclient import NotebookClient

from prunery import PruneryClassifier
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


def test_a_tables_text_stays_text():
    frame = churn(3).rename({"tenure": "<script>a", "churn": "<script>b"})
    tree = PruneryClassifier()
    assert "PruneryClassifier" in tree._repr_html_()
    page = tree.fit(frame[:, :3], frame[:, 3])._repr_mimebundle_()["text/html"]
    assert re.search("Nested CV.*<svg", page, re.DOTALL)
    assert "&lt;script&gt;a" in page
    assert "<script" not in page

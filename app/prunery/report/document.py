"""Puts a run's report together."""

from dataclasses import dataclass

import polars as pl

from prunery.exports.drawing.colours import class_colour
from prunery.exports.drawing.svg import Drawings
from prunery.exports.wording import footnotes, observed, observed_title, outcome
from prunery.metrics import METRICS
from prunery.model.frozen import FrozenModel
from prunery.model.path_trees import PathTrees
from prunery.model.rules import displayed
from prunery.report import charts, templating, trees, validation_charts
from prunery.report.path import PathView
from prunery.report.regions import plane, regions
from prunery.report.validation import ValidationView
from prunery.results.testing import RunResult
from prunery.results.tuning import DepthCurve
from prunery.results.validation import Validation
from prunery.spec import ResolvedSpec

_templates = templating.environment("prunery.report")


@dataclass(frozen=True)
class FinishedRun:
    """All that a report is made from."""

    id: str
    model_id: str
    dataset_name: str
    spec: ResolvedSpec
    result: RunResult
    model: FrozenModel
    path: pl.DataFrame
    depth_curve: DepthCurve
    path_trees: PathTrees
    training_rows: pl.DataFrame
    """Training rows only, with at least the `plotted_columns`."""
    validation: Validation | str
    """Or else why there is none, and how to get it."""


def plotted_columns(model: FrozenModel) -> list[str]:
    """The columns of the training rows that the report draws from."""
    return [*plane(model), model.target.name]


def render(run: FinishedRun) -> str:
    """The report, as one HTML file that refers to nothing outside itself."""
    result, model = run.result, run.model
    metric = METRICS[result.scoring]
    path = PathView(run.path, result.selected)
    drawings = Drawings(model)
    folds = run.validation
    parts, parts_left_out = trees.parts(drawings)
    return _templates.get_template("report.html").render(
        run=run,
        result=result,
        model=model,
        metric=metric,
        files=templating,
        target=displayed(model.target.name),
        path=path,
        charts=charts,
        parts=parts,
        parts_left_out=parts_left_out,
        stops=trees.stops(drawings, path, run.path_trees, result.selected),
        prints_as_drawing=trees.prints_as_drawing(drawings),
        observed_title=observed_title(model) if observed(model, 0) else "",
        footnotes=footnotes(model, drawings.rules),
        rules=trees.leaf_rules(drawings),
        validation=folds if isinstance(folds, str) else ValidationView(folds, result.test.evidence),
        validation_charts=validation_charts,
        plane=plane(model),
        regions=regions(model, run.training_rows),
        scale=_scale(drawings),
        spec=run.spec.model_dump_json(indent=2, exclude={"from_run"}),
    )


def _scale(drawings: Drawings) -> list[tuple[str, str]]:
    """The legend of the drawings' colours: each class, or the lowest, mean and highest value."""
    model = drawings.model
    if model.classes is not None:
        return [
            (drawings.captions.label(label), class_colour(i))
            for i, label in enumerate(model.classes)
        ]
    values = model.nodes.value
    nodes = values.index(min(values)), 0, values.index(max(values))
    return [(outcome(model, node), drawings.colours[node]) for node in nodes]

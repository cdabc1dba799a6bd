"""What a run is asked to do: one model for the API, the library, the command line and the form."""

from prunery.spec.fields import Label, Scoring, Strict, TaskName, doc
from prunery.spec.params import Grid, TreeParams
from prunery.spec.run import COPIES, ROW_ORDER, ResolvedSpec, Rule, RunSpec

__all__ = [
    "COPIES",
    "ROW_ORDER",
    "Grid",
    "Label",
    "ResolvedSpec",
    "Rule",
    "RunSpec",
    "Scoring",
    "Strict",
    "TaskName",
    "TreeParams",
    "doc",
]

"""A tree in place: the steps of its run's path, its branches, and the node that is being edited."""

from typing import Annotated, Any

from fastapi import APIRouter, Path

from prunery import views
from prunery.editing.nodes import node_details, require_node
from prunery.editing.steps import step_with
from prunery.exports import wording
from prunery.exports.drawing.svg import Drawings
from prunery.ledger import shaping
from prunery.model.frozen import FrozenModel
from prunery.model.rules import Rules, isolated
from prunery.report import trees
from prunery.report.path import PathView
from prunery.storage import aliases, runs
from prunery.web.rendering import Store, Threads, render

router = APIRouter()

Number = Annotated[int, Path(ge=0, lt=2**31)]

_LINES = 60
"""A branch of more leaves is folded."""
_MOST_LEVELS = 200
"""The editor lists a column's levels up to this many. Past that, they are typed."""


@router.get("/runs/{run_id}/steps/{leaves}")
def step(run_id: str, leaves: Number, database: Store, control: Threads) -> str:
    model = shaping.preview_step(database, run_id, leaves, control)
    with database.reading() as session:
        run, steps = views.run_view(session, run_id), runs.path(session, run_id)
    assert run.result is not None
    path, at = PathView(steps, run.result.selected), step_with(steps, leaves)
    about = {"tree": path[at], "zone": path.zone(at), "best": at == path.best}
    return render("tree/step", **about, **drawn(model), run=run)


@router.get("/models/{ref}/branches/{node}")
def branch(ref: str, node: Number, database: Store) -> str:
    with database.reading() as session:
        frozen = aliases.model(session, ref).frozen
    require_node(frozen, node)
    return render("tree/branch", **drawn(frozen, node))


@router.get("/models/{ref}/nodes/{node}")
def node_panel(ref: str, node: Number, database: Store, control: Threads) -> str:
    frozen, training = shaping.with_training(database, ref, control)
    return render(
        "tree/node",
        node=node_details(frozen, training, node, control, isolated),
        frozen=frozen,
        features=training.features,
        most_levels=_MOST_LEVELS,
        clauses=Rules(frozen).clauses(node, isolated),
        outcome=isolated(wording.outcome(frozen, node)),
        probability=wording.probability(frozen, node),
    )


def drawn(model: FrozenModel, root: int = 0) -> dict[str, Any]:
    """A branch as an outline and, if it is the whole tree and that fits, as a drawing."""
    drawings = Drawings(model)
    return {
        "lines": trees.outline(drawings, root, _LINES),
        "svg": drawings.draw() if root == 0 and trees.fits(drawings, 0) else None,
        "above": drawings.rules.parent.get(root),
        "clauses": drawings.rules.clauses(root, isolated),
        "observed_title": wording.observed_title(model),
        "footnotes": wording.footnotes(model, drawings.rules),
    }

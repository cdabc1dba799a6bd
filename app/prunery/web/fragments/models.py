"""A model's page, most of which its run's page shows too."""

from typing import Any

from fastapi import APIRouter
from sqlalchemy.orm import Session

from prunery import views
from prunery.editing.nodes import require_node
from prunery.evaluation.drift import Reference
from prunery.exports import wording
from prunery.model.rules import Rules, isolated
from prunery.storage import aliases, datasets
from prunery.storage.schema import Dataset, Model, Run
from prunery.web.fragments.datasets import first_rows
from prunery.web.fragments.trees import drawn
from prunery.web.rendering import PAGE_ITEMS, Store, render

router = APIRouter(prefix="/models/{ref}")

_DATASETS_OFFERED = 200
_DAYS_SHOWN = 30


@router.get("")
def model_page(ref: str, database: Store) -> str:
    with database.reading() as session:
        about = about_model(session, ref)
        monitored = views.monitoring_page(session, about["model"].id, PAGE_ITEMS, 0)
        return render("model/page", **about, monitored=monitored)


@router.get("/leaves/{leaf}")
def rule_of_leaf(ref: str, leaf: int, database: Store, gaps: bool = False) -> str:
    """With `gaps`, the rule says where each missing value goes."""
    with database.reading() as session:
        frozen = aliases.model(session, ref).frozen
    require_node(frozen, leaf)
    return render(
        "model/rule",
        clauses=Rules(frozen).clauses(leaf, isolated, every_gap=gaps),
        rows=frozen.nodes.rows[leaf],
        observed=wording.observed(frozen, leaf),
        observed_title=wording.observed_title(frozen),
    )


@router.get("/drift")
def drift(ref: str, database: Store) -> str:
    with database.reading() as session:
        model = aliases.model(session, ref)
        found = views.drift_view(session, model.id, Reference(model.frozen), _DAYS_SHOWN)
    chart = None
    if judged := [day for day in found.days if day.psi is not None]:
        from prunery.report.charts import drift_chart  # Matplotlib would slow every start.

        chart = drift_chart(judged)
    return render("model/drift", drift=found, judged=judged, chart=chart, days=_DAYS_SHOWN)


def about_model(session: Session, ref: str) -> dict[str, Any]:
    """The model, and whichever of its run, dataset and parent still stand."""
    stored = aliases.model(session, ref)
    frozen, dataset = stored.frozen, session.get(Dataset, stored.dataset_id)
    others = datasets.newest_first().where(Dataset.id != stored.dataset_id)
    return {
        "model": views.model_view(session, stored, frozen),
        "frozen": frozen,
        "tree": drawn(frozen),
        "run": session.get(Run, stored.run_id),
        "parent": stored.parent_id and session.get(Model, stored.parent_id),
        "dataset": dataset,
        "example": first_rows(session, dataset.id)[0] if dataset else {},
        "other_datasets": session.scalars(others.limit(_DATASETS_OFFERED)).all(),
    }

"""What goes with a thing that is deleted, and what stays."""

from collections.abc import Sequence

from fastapi import APIRouter
from sqlalchemy import ColumnElement, or_, select
from sqlalchemy.orm import Session

from prunery.storage import aliases, datasets, models, runs
from prunery.storage.schema import Model, Run
from prunery.web.rendering import Store, render

router = APIRouter()


@router.get("/datasets/{dataset_id}/deletion")
def of_dataset(dataset_id: str, database: Store) -> str:
    uses_it = or_(Run.dataset_id == dataset_id, Run.test_dataset_id == dataset_id)
    with database.reading() as session:
        return render(
            "deletions/dataset",
            dataset=datasets.get(session, dataset_id),
            runs=session.scalars(select(Run).where(uses_it).order_by(Run.created_at)).all(),
            models=_with_aliases(session, Model.dataset_id == dataset_id),
        )


@router.get("/runs/{run_id}/deletion")
def of_run(run_id: str, database: Store) -> str:
    with database.reading() as session:
        found = _with_aliases(session, Model.run_id == run_id)
        return render("deletions/run", run=runs.get(session, run_id), models=found)


@router.get("/models/{model_id}/deletion")
def of_model(model_id: str, database: Store) -> str:
    with database.reading() as session:
        return render(
            "deletions/model",
            model=(model := models.get(session, model_id)),
            aliases=aliases.names_of(session, model_id),
            run=session.get(Run, model.run_id),
            children=_with_aliases(session, Model.parent_id == model_id),
        )


@router.get("/aliases/{name}/deletion")
def of_alias(name: str, database: Store) -> str:
    with database.reading() as session:
        return render("deletions/alias", alias=aliases.get(session, name))


def _with_aliases(
    session: Session, which: ColumnElement[bool]
) -> Sequence[tuple[Model, list[str]]]:
    found = session.scalars(models.newest_first().where(which)).all()
    return [(model, aliases.names_of(session, model.id)) for model in found]

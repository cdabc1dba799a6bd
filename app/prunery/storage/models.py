"""Frozen models and their lineage."""

from collections.abc import Sequence

from sqlalchemy import Select, select, update
from sqlalchemy.orm import Session

from prunery.errors import Call, Conflict, NotFound
from prunery.model.frozen import FrozenModel
from prunery.spec.edits import Edit
from prunery.storage.matrices import split
from prunery.storage.schema import ACTIVE, ENGINE_VERSION, Model, Origin, Run, new_id


def add(
    session: Session,
    frozen: FrozenModel,
    source: Run | Model,
    origin: Origin = "refit",
    edits: Sequence[Edit] = (),
) -> Model:
    """Store the model that a run selected, or one that has this `origin` in a parent model."""
    outline, matrices = split(frozen)
    model = Model(
        id=new_id("mdl"),
        dataset_id=source.dataset_id,
        task=frozen.task,
        target=frozen.target.name,
        leaves=frozen.nodes.feature.count(None),
        digest=frozen.digest(),
        engine_version=ENGINE_VERSION,
        outline=outline,
        matrices=matrices,
    )
    if isinstance(source, Run):
        model.run_id, model.name = source.id, source.spec.name
    else:
        model.run_id, model.name, model.parent_id = source.run_id, source.name, source.id
        model.origin, model.edits = origin, list(edits)
        model.by_hand = source.by_hand or origin != "refit"
    session.add(model)
    session.flush()
    return model


def get(session: Session, model_id: str) -> Model:
    if model := session.get(Model, model_id):
        return model
    raise NotFound(f"There is no model {model_id!r}.", Call("list_models", {}, "list them"))


def newest_first() -> Select[Model]:
    return select(Model).order_by(Model.created_at.desc(), Model.id)


def delete(session: Session, model_id: str) -> None:
    """Delete a model. Its run keeps its results, and the same spec will tune afresh."""
    model = get(session, model_id)
    made_it = Run.model_id == model_id
    if run_id := session.scalar(select(Run.id).where(made_it, Run.status.in_(ACTIVE))):
        raise Conflict(f"Model {model_id} is being tested by {run_id}. Wait for that run to end.")
    session.execute(update(Run).where(made_it).values(model_id=None, key=None))
    session.delete(model)

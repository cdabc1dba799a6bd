"""Movable names for models, with their history."""

import re
from collections.abc import Collection
from datetime import datetime

from sqlalchemy import ForeignKey, Select, select
from sqlalchemy.orm import Mapped, Session, mapped_column, relationship

from prunery.errors import Call, Conflict, InvalidInput, NotFound
from prunery.model.compatibility import breaking_changes
from prunery.model.frozen import FrozenModel
from prunery.storage import models
from prunery.storage.schema import Base, Model, utc_now
from prunery.text import named, quoted

_NAME = re.compile(r"(?!mdl_)[A-Za-z0-9][A-Za-z0-9._-]{0,63}")


class Move(Base):
    """One setting of an alias. It outlives the model that it names."""

    __tablename__ = "alias_moves"

    name: Mapped[str] = mapped_column(
        ForeignKey("aliases.name", ondelete="CASCADE"), primary_key=True
    )
    number: Mapped[int] = mapped_column(primary_key=True)
    model_id: Mapped[str]
    forced: Mapped[bool]
    moved_at: Mapped[datetime] = mapped_column(default=utc_now)


class Alias(Base):
    __tablename__ = "aliases"

    name: Mapped[str] = mapped_column(primary_key=True)
    model_id: Mapped[str] = mapped_column(ForeignKey(Model.id))
    history: Mapped[list[Move]] = relationship(
        order_by=Move.number.desc(), cascade="all, delete-orphan", lazy="selectin"
    )


def resolve(session: Session, ref: str) -> str:
    """The id of the model that an id or an alias names."""
    aliased = select(Alias.model_id).where(Alias.name == ref).scalar_subquery()
    if model_id := session.scalar(select(Model.id).where(Model.id.in_([aliased, ref]))):
        return model_id
    listing = Call("list_models", {}, "list the models"), Call("list_aliases", {}, "list aliases")
    raise NotFound(f"There is no model or alias {quoted(ref)}.", *listing)


def model(session: Session, ref: str) -> Model:
    return models.get(session, resolve(session, ref))


def load(session: Session, ref: str) -> tuple[str, FrozenModel]:
    found = model(session, ref)
    return found.id, found.frozen


def resolve_all(session: Session, refs: Collection[str]) -> dict[str, str]:
    """The model id for each of `refs` that still names one."""
    by_alias = select(Alias.name, Alias.model_id).where(Alias.name.in_(refs))
    by_id = select(Model.id.label("ref"), Model.id).where(Model.id.in_(refs))
    return dict(session.execute(by_alias.union_all(by_id)).all())


def get(session: Session, name: str) -> Alias:
    if alias := session.get(Alias, name):
        return alias
    raise NotFound(f"There is no alias {quoted(name)}.", Call("list_aliases", {}, "list them"))


def by_name() -> Select[Alias]:
    return select(Alias).order_by(Alias.name)


def names_of(session: Session, model_id: str) -> list[str]:
    query = select(Alias.name).where(Alias.model_id == model_id).order_by(Alias.name)
    return list(session.scalars(query))


def point(session: Session, name: str, ref: str, force: bool) -> Alias:
    """Create or move an alias. Pointing it where it already points changes nothing."""
    if not _NAME.fullmatch(name):
        raise InvalidInput(
            f"{quoted(name)} cannot be an alias. Use up to 64 letters, digits, dots, hyphens and "
            "underscores, starting with a letter or digit, but not with mdl_."
        )
    model_id = (target := model(session, ref)).id
    alias, changes = session.get(Alias, name), []
    if alias is None:
        session.add(alias := Alias(name=name, model_id=model_id))
    elif alias.model_id == model_id:
        return alias
    else:
        changes = breaking_changes(models.get(session, alias.model_id).outline, target.outline)
    if changes and not force:
        raise Conflict(
            f"Moving {quoted(name)} to {model_id} could break its callers: {'; '.join(changes)}. "
            "Update them first, or use a new alias.",
            Call(
                "set_alias", {"name": name, "model_id": model_id, "force": True}, "force the move"
            ),
        )
    alias.model_id = model_id
    move = Move(number=len(alias.history) + 1, model_id=model_id, forced=bool(changes))
    alias.history.insert(0, move)
    session.flush()
    return alias


def delete(session: Session, name: str) -> None:
    session.delete(get(session, name))


def delete_model(session: Session, ref: str) -> None:
    """Delete a model, unless callers can still reach it through an alias."""
    model_id = resolve(session, ref)
    if names := names_of(session, model_id):
        raise Conflict(
            f"Model {model_id} is in use by the alias {named(names)}. Move or delete that first."
        )
    models.delete(session, model_id)

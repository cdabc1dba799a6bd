"""Listing, describing, exporting and deleting models."""

from datetime import datetime
from http import HTTPStatus
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, ConfigDict
from sqlalchemy.orm import Session

from prunery.api.replies import Limit, Offset, Page, problems, text_reply
from prunery.api.services import Service
from prunery.exports.formats import FORMATS, FormatName
from prunery.exports.sql import Dialect
from prunery.model.frozen import FrozenModel
from prunery.model.rules import walk
from prunery.results.testing import HoldoutResult
from prunery.results.tuning import Depth, Leaves, Params, Shrinkage
from prunery.serving import spool
from prunery.serving.jobs import Export
from prunery.serving.model_cache import Cache, Ref, Served
from prunery.spec import Label, Scoring, Task, doc
from prunery.storage import aliases, ledger, models
from prunery.storage.schema import Model, page
from prunery.tables.table import ColumnType

router = APIRouter(prefix="/v1/models", tags=["models"])


class ModelSummary(BaseModel):
    """A frozen tree and its lineage. It outlives the run, dataset and parent that it names."""

    model_config = ConfigDict(from_attributes=True)

    id: Annotated[str, doc("It never changes.", "mdl_3b8e5a1f7c9d2046")]
    name: Annotated[str | None, doc("Its run's name.", "first try")]
    task: Annotated[Task, doc("The kind of target.", "classification")]
    target: Annotated[str, doc("The column that it predicts.", "Churn")]
    leaves: Leaves
    run_id: Annotated[str, doc("The run that chose its parameters.", "run_c47e1b09d2a6f385")]
    dataset_id: Annotated[str, doc("The table that it was grown on.", "ds_5f1d8c3a9b7e2046")]
    parent_id: Annotated[str | None, doc("The model that it is a refit of.", None)]
    engine_version: Annotated[str, doc("The version that grew it.", "0.1.0")]
    created_at: Annotated[datetime, doc("When it was frozen.", "2027-01-02T09:30:00Z")]


class FeatureView(BaseModel):
    """A column that the tree was offered."""

    name: Annotated[str, doc("As in the training table.", "Contract")]
    type: Annotated[ColumnType, doc("How its values are read.", "category")]
    required: Annotated[bool, doc("The tree uses it, so each row must have it.", True)]
    levels: Annotated[
        list[str] | list[float] | None,
        doc("The training values of a required column that is split as categories.", ["One year"]),
    ]
    had_missing: Annotated[bool, doc("Some training rows had no value.", False)]


class DecisionView(BaseModel):
    """How probabilities become a label. Ties go to the first class."""

    model_config = ConfigDict(from_attributes=True)

    rule: Annotated[
        Literal["most_probable", "class_weighted", "least_expected_cost"],
        doc("What the label maximises or minimises.", "most_probable"),
    ]
    class_weights: Annotated[list[float] | None, doc("They multiply the probabilities.", [1, 3])]
    costs: Annotated[
        list[list[float]] | None, doc("By true, then predicted class.", [[0, 1], [5, 0]])
    ]
    threshold: Annotated[float | None, doc("The positive class is predicted above it.", 0.5)]


class ModelView(ModelSummary):
    """All that a caller needs to know of a model."""

    aliases: Annotated[list[str], doc("The aliases that point at it.", ["churn"])]
    features: Annotated[list[FeatureView], doc("In the order of a 2-D tensor's columns.", [])]
    required: Annotated[list[str], doc("The columns that each row must have.", ["Contract"])]
    classes: Annotated[list[Label] | None, doc("The probabilities' order.", ["No", "Yes"])]
    positive_class: Annotated[Label | None, doc("Of two classes, the one detected.", "Yes")]
    decision: Annotated[DecisionView | None, doc("For classes.", {"rule": "most_probable"})]
    depth: Depth
    rows: Annotated[int, doc("Rows that it was grown on.", 5634)]
    scoring: Annotated[Scoring, doc("What it was tuned for.", "accuracy")]
    params: Params
    shrinkage: Shrinkage
    feature_importances: Annotated[
        dict[str, float], doc("Share of the fall in impurity, by column used.", {"Contract": 0.6})
    ]
    test: Annotated[HoldoutResult | None, doc("Its own test set.", {"status": "sealed"})]
    tests: Annotated[list[HoldoutResult], doc("Every evaluation of it, oldest first.", [])]


def view(session: Session, model: Model, frozen: FrozenModel | None = None) -> ModelView:
    """Pass `frozen` if it is at hand, to save loading it."""
    frozen = frozen or model.frozen
    used = set(frozen.nodes.feature)
    features = [
        FeatureView(
            name=feature.name,
            type=feature.column.type,
            required=index in used,
            levels=feature.levels or None,
            had_missing=feature.had_missing,
        )
        for index, feature in enumerate(frozen.features)
    ]
    test, tests = ledger.model_tests(session, model.id)
    return ModelView(
        **dict(ModelSummary.model_validate(model)),
        aliases=aliases.names_of(session, model.id),
        features=features,
        required=[feature.name for feature in frozen.required],
        classes=frozen.classes,
        positive_class=frozen.positive_class,
        decision=DecisionView.model_validate(frozen.decision) if frozen.decision else None,
        depth=max(depth for _, depth in walk(frozen)),
        rows=frozen.nodes.rows[0],
        scoring=frozen.scoring,
        params=frozen.params,
        shrinkage=frozen.shrinkage,
        feature_importances=frozen.feature_importances,
        test=test,
        tests=tests,
    )


@router.get("")
def list_models(service: Service, limit: Limit = 100, offset: Offset = 0) -> Page[ModelSummary]:
    """Models, newest first."""
    with service.database.reading() as session:
        found, total = page(session, models.newest_first(), limit, offset)
    return Page(items=[ModelSummary.model_validate(model) for model in found], total=total)


@router.get("/{ref}", responses=problems(404))
def get_model(ref: Ref, service: Service, cache: Cache) -> ModelView:
    """A model's columns, classes, decision rule, lineage and test results."""
    with service.database.reading() as session:
        model = models.get(session, aliases.resolve(session, ref))
        served = cache.loaded(model.id)
        return view(session, model, served.model if served else None)


@router.delete("/{ref}", status_code=HTTPStatus.NO_CONTENT, responses=problems(404, 409))
def delete_model(ref: Ref, service: Service, cache: Cache) -> None:
    """Delete a model that no alias points at. The ledger still remembers its tests."""
    with service.database.writing() as session:
        aliases.delete_model(session, ref)
    cache.forget(ref)


_EXPORTS = text_reply("The file.", {kind.media_type: kind.example for kind in FORMATS.values()})


@router.get("/{ref}/export", response_class=Response, responses=_EXPORTS | problems(404))
async def export_model(
    served: Served,
    out: spool.Spooled,
    name: Annotated[
        FormatName, Query(alias="format", description="The form to write.", examples=["rules"])
    ] = "json",
    dialect: Annotated[Dialect, Query(description="For `sql`.", examples=["postgres"])] = "sqlite",
) -> Response:
    """The model as data, rules, a drawing or code. All of them agree with prediction."""
    return await out.reply(Export(format=name, dialect=dialect), served)

"""A frozen model's later life: its test, its refit, and the ledger of all looks."""

from http import HTTPStatus
from typing import Annotated

from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, Request, Response
from pydantic import StrictBool

from prunery import views
from prunery.api.declarations import Limit, Offset, Ref, problems, query
from prunery.api.remedies import advised
from prunery.api.services import Service, Services
from prunery.control import Control
from prunery.ledger.refitting import refit_model
from prunery.ledger.testing import open_test
from prunery.replies.common import Page
from prunery.replies.models import LookView, ModelView
from prunery.results.testing import HoldoutResult
from prunery.spec import Strict, doc
from prunery.storage import ledger, models
from prunery.storage.schema import page

router = APIRouter(prefix="/v1", tags=["ledger"])

_AT_ONCE = CapacityLimiter(3)
"""Tests and refits under way, each of which holds a table in memory."""


class OpenTest(Strict):
    """Which rows to score. By default, those that the model's run held out."""

    dataset_id: Annotated[
        str | None,
        doc("Other labelled rows. Any that it trained on are left out.", "ds_91c2e07a4b5d3f68"),
    ] = None
    compare_to: Annotated[
        str | None, doc("A model or alias to score on the same rows, in the same look.", "churn")
    ] = None
    reuse: Annotated[
        StrictBool, doc("Score spent rows anyway. The result is not pristine.", False)
    ] = False


@router.get("/ledger")
def list_looks(
    service: Service,
    target: Annotated[str | None, query("Only looks for this target.", "Churn")] = None,
    dataset_id: Annotated[
        str | None, query("Only looks at this dataset.", "ds_5f1d8c3a9b7e2046")
    ] = None,
    model_id: Annotated[
        str | None, query("Only looks by this model.", "mdl_3b8e5a1f7c9d2046")
    ] = None,
    limit: Limit = 100,
    offset: Offset = 0,
) -> Page[LookView]:
    """Every look at test rows, newest first. Nothing deletes an entry."""
    with service.database.reading() as session:
        chosen = ledger.newest_first(target, dataset_id, model_id)
        looks, total = page(session, chosen, limit, offset)
    entries = [
        LookView(
            id=look.entry,
            created_at=look.created_at,
            model_id=look.model_id,
            run_id=look.run_id,
            dataset_id=look.table.dataset_id,
            data_fingerprint=look.table.content_hash,
            target=look.table.target,
            engine_version=look.engine_version,
            look=look.look,
            result=look.scores,
        )
        for look in looks
    ]
    return Page(items=entries, total=total)


@router.post("/models/{ref}/test", responses=problems(404, 409))
async def score_model(ref: Ref, service: Service, body: OpenTest | None = None) -> HoldoutResult:
    """Score a model on test rows, and record the look.

    Rows that another model has spent are a 409, unless `reuse` is set. Asking again gives the
    stored result and takes no new look, so it is safe to retry.
    """
    asked = body or OpenTest()
    arguments = service.database, ref, asked.dataset_id, asked.compare_to, asked.reuse
    return await to_thread.run_sync(open_test, *arguments, limiter=_AT_ONCE)


@router.post(
    "/models/{ref}/refit",
    status_code=HTTPStatus.CREATED,
    response_description="The refit is new.",
    responses={200: {"model": ModelView, "description": "It stands."}, **problems(404, 409)},
)
async def refit(ref: Ref, service: Service, request: Request, response: Response) -> ModelView:
    """Grow a child model with the same parameters on all of its dataset, test rows included.

    A tree that was picked or edited keeps its splits.
    The child has no test score of its own. A model has one refit, so it is safe to retry.
    """
    child, is_new = await to_thread.run_sync(_refit, service, ref, limiter=_AT_ONCE)
    response.status_code = HTTPStatus.CREATED if is_new else HTTPStatus.OK
    response.headers["Location"] = f"/v1/models/{child.id}"
    return advised(request, child)


def _refit(service: Services, ref: str) -> tuple[ModelView, bool]:
    child_id, is_new = refit_model(service.database, ref, Control(service.settings.threads))
    with service.database.reading() as session:
        return views.model_view(session, models.get(session, child_id)), is_new

"""Choosing a tree yourself: picking a step of the path, looking at a node, and editing."""

from collections.abc import Callable
from functools import partial
from http import HTTPStatus
from typing import Annotated, Any

from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, Path, Request, Response

from prunery import views
from prunery.api.declarations import Ref, RunId, problems
from prunery.api.remedies import advised
from prunery.api.services import Service, Services
from prunery.control import Control
from prunery.editing.nodes import node_details
from prunery.ledger import shaping
from prunery.replies.models import ModelView
from prunery.results.nodes import NodeDetails
from prunery.spec.edits import Edits, Pick
from prunery.storage import models

router = APIRouter(prefix="/v1", tags=["editing"])

Node = Annotated[int, Path(description="A node's number. The root is 0.", examples=[0])]

_AT_ONCE = CapacityLimiter(3)
"""Requests under way, each of which holds a table in memory."""

_MAKES_A_MODEL: dict[str, Any] = {
    "status_code": HTTPStatus.CREATED,
    "response_description": "The model is new.",
    "responses": {200: {"model": ModelView, "description": "It stands."}, **problems(404, 409)},
}


@router.post("/runs/{run_id}/models", **_MAKES_A_MODEL)
async def pick_step(
    run_id: RunId, pick: Pick, service: Service, request: Request, response: Response
) -> ModelView:
    """Freeze exactly one step of the run's pruning path. It is safe to retry.

    Nested CV does not describe a tree that was picked. Its test stays sealed, to judge it once.
    """
    make = partial(shaping.pick_step, service.database, run_id, pick.leaves)
    return await _made(make, service, request, response)


@router.get("/models/{ref}/nodes/{node}", responses=problems(404, 409))
async def get_node(ref: Ref, node: Node, service: Service) -> NodeDetails:
    """A node's training rows, its split, and the best split on each of the next-best columns."""
    control = Control(service.settings.threads)

    def details() -> NodeDetails:
        return node_details(*shaping.with_training(service.database, ref, control), node, control)

    return await to_thread.run_sync(details, limiter=_AT_ONCE)


@router.post("/models/{ref}/edit", **_MAKES_A_MODEL)
async def edit_model(
    ref: Ref, body: Edits, service: Service, request: Request, response: Response
) -> ModelView:
    """Prune nodes, force their splits or let them grow, in a new model. It is safe to retry.

    Leaves are estimated from the same training rows, under the run's constraints. Nested CV does
    not describe a tree that was edited. Its test stays sealed, to judge it once.
    """
    make = partial(shaping.edit_model, service.database, ref, body.edits)
    return await _made(make, service, request, response)


async def _made(
    make: Callable[[Control], tuple[str, bool]],
    service: Services,
    request: Request,
    response: Response,
) -> ModelView:
    def made() -> tuple[ModelView, bool]:
        model_id, is_new = make(Control(service.settings.threads))
        with service.database.reading() as session:
            return views.model_view(session, models.get(session, model_id)), is_new

    model, is_new = await to_thread.run_sync(made, limiter=_AT_ONCE)
    response.status_code = HTTPStatus.CREATED if is_new else HTTPStatus.OK
    response.headers["Location"] = f"/v1/models/{model.id}"
    return advised(request, model)

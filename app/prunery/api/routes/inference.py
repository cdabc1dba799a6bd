"""The Open Inference Protocol's REST routes. A model's one version is its id."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, Header, Path, Request, Response
from pydantic import BaseModel

from prunery.api.declarations import Ref, problems
from prunery.api.middleware.policy import Policy
from prunery.api.routes.health import PROBE
from prunery.api.services import Served, Service
from prunery.api.spool import spooled
from prunery.api.uploads import received
from prunery.errors import NotFound
from prunery.serving import quick, tensors
from prunery.serving.orders import Infer
from prunery.serving.tensor_replies import InferenceResponse, TensorMetadata, outputs_of
from prunery.spec import doc
from prunery.storage.schema import ENGINE_VERSION
from prunery.text import quoted

router = APIRouter(
    prefix="/v2", tags=["inference protocol"], dependencies=Policy("predict").declared()
)
_model = APIRouter(responses=problems(404))
"""The routes that a model has, both with and without a version."""

_DATATYPES = {"number": "FP64", "boolean": "BOOL"}


class Live(BaseModel):
    """A probe's answer."""

    live: Annotated[bool, doc("The server answers.", True)] = True


class Ready(Live):
    """A probe's answer."""

    ready: Annotated[bool, doc("The server takes inference requests.", True)] = True


class ModelReady(BaseModel):
    """A probe's answer."""

    name: Annotated[str, doc("The id or alias that was called.", "churn")]
    ready: Annotated[bool, doc("The model is loaded.", True)] = True


class ServerMetadata(BaseModel):
    """The server."""

    name: Annotated[str, doc("The product.", "prunery")] = "prunery"
    version: Annotated[str, doc("Its version.", "0.1.0")] = ENGINE_VERSION
    extensions: Annotated[list[str], doc("Extensions.", ["binary_tensor_data"])] = [
        "binary_tensor_data"
    ]


class ModelMetadata(BaseModel):
    """A model's tensors."""

    name: Annotated[str, doc("The id or alias that was called.", "churn")]
    versions: Annotated[list[str], doc("The model's id.", ["mdl_3b8e5a1f7c9d2046"])]
    platform: Annotated[str, doc("What runs the model.", "prunery_tree")] = "prunery_tree"
    inputs: Annotated[list[TensorMetadata], doc("One for each required column.", [])]
    outputs: Annotated[list[TensorMetadata], doc("`predictions`, then any `probabilities`.", [])]


def _field(kind: str, description: str, example: Any, **more: Any) -> dict[str, Any]:
    return {"type": kind, "description": description, "examples": [example], **more}


_TENSOR = {"name": "tenure", "shape": [2], "datatype": "FP64", "data": [3, 40]}
_INPUT = {
    "type": "object",
    "required": list(_TENSOR),
    "properties": {
        "name": _field("string", "A column's name; anything for a 2-D tensor.", "tenure"),
        "shape": _field("array", "[rows], [rows, 1] or [rows, features].", [2], items={}),
        "datatype": _field("string", "Its type.", "FP64", enum=[*tensors.NUMPY_TYPES, "BYTES"]),
        "data": _field("array", "Row by row, flat or nested. Null is missing.", [3, 40], items={}),
    },
}
_REQUEST = {
    "type": "object",
    "required": ["inputs"],
    "properties": {
        "id": _field("string", "Echoed in the reply.", "42"),
        "inputs": _field("array", "One a column, or one of all features.", [_TENSOR], items=_INPUT),
        "outputs": _field("array", "By default, all.", [{"name": "predictions"}], items={}),
    },
}
_LENGTH = Header(
    alias=tensors.HEADER_LENGTH,
    description="The JSON's size, if binary data follows.",
    examples=["92"],
)
_BINARY = {
    "application/octet-stream": {
        "schema": {"type": "string", "format": "binary"},
        "example": "(the JSON, then each binary tensor's bytes)",
    }
}


@router.get("")
async def server_metadata() -> ServerMetadata:
    """The server's name, version and protocol extensions."""
    return ServerMetadata()


@router.get("/health/live", dependencies=PROBE)
async def server_live() -> Live:
    """Answers for as long as the process is up."""
    return Live()


@router.get("/health/ready", dependencies=PROBE)
async def server_ready() -> Ready:
    """Stays ready through a database outage, since loaded models still predict."""
    return Ready()


@_model.get("")
async def model_metadata(ref: Ref, served: Served) -> ModelMetadata:
    """The tensors that a model takes and gives."""
    inputs = [
        TensorMetadata(
            name=feature.name, datatype=_DATATYPES.get(feature.column.type, "BYTES"), shape=[-1]
        )
        for feature in served.required or served.model.features[:1]
    ]
    outputs = [
        TensorMetadata(name=name, datatype=datatype, shape=[-1, *shape])
        for name, (datatype, shape) in outputs_of(served).items()
    ]
    return ModelMetadata(name=ref, versions=[served.id], inputs=inputs, outputs=outputs)


@_model.get("/ready", dependencies=Policy("predict", busy=True).declared())
async def model_ready(ref: Ref, served: Served) -> ModelReady:
    """Loads the model if need be, and answers once it can predict."""
    return ModelReady(name=ref)


@_model.post(
    "/infer",
    dependencies=Policy("predict", rows=True, busy=True, shortcut=quick.infer).declared(),
    response_model=InferenceResponse,
    responses={200: {"content": _BINARY}},
    openapi_extra={
        "requestBody": {
            "required": True,
            "content": {"application/json": {"schema": _REQUEST}} | _BINARY,
        }
    },
)
async def infer(
    request: Request,
    ref: Ref,
    served: Served,
    service: Service,
    length: Annotated[str | None, _LENGTH] = None,
) -> Response:
    """Predict for one tensor per column, or for one 2-D tensor in the order of `features`."""
    async with received(request) as upload:
        order = Infer(source=upload.path, limits=service.settings, ref=ref, header_length=length)
        return await spooled(order, served, service.traffic)


async def _is_current(
    served: Served,
    version: Annotated[str, Path(description="The model's id.", examples=["mdl_3b8e5a1f7c9d2046"])],
) -> None:
    if version != served.id:
        raise NotFound(f"There is no version {quoted(version)}. The only one is {served.id}.")


router.include_router(_model, prefix="/models/{ref}")
router.include_router(
    _model, prefix="/models/{ref}/versions/{version}", dependencies=[Depends(_is_current)]
)

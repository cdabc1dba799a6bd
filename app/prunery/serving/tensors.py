"""Requests of the Open Inference Protocol, as JSON or with Triton's binary tensor data."""

import json
import struct
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from math import prod
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
import polars as pl
import simdjson
from numpy.typing import NDArray

from prunery.arrays import Floats
from prunery.errors import InvalidInput
from prunery.model.encoding import encode
from prunery.model.plain import NotPlain
from prunery.serving.served import ServedModel
from prunery.tables.cells import LONG_ID
from prunery.tables.convert import convert_values
from prunery.text import named, quoted

HEADER_LENGTH = "inference-header-content-length"
"""The header that says where a body's JSON ends and its binary tensors begin."""

NUMPY_TYPES = {
    "BOOL": "?",
    **{f"UINT{8 * size}": f"<u{size}" for size in (1, 2, 4, 8)},
    **{f"INT{8 * size}": f"<i{size}" for size in (1, 2, 4, 8)},
    **{f"FP{8 * size}": f"<f{size}" for size in (2, 4, 8)},
}
_PLACES = np.floor((150 - np.arange(256)) * np.log10(2))
_SCALES = np.where((_PLACES >= 0) & (_PLACES < 22), 10**_PLACES, np.nan)
"""By a 32-bit float's exponent, the largest power of ten at which such floats are a unit apart
at most; or NaN, if that power is not exact."""
Datatype = Literal[*NUMPY_TYPES, "BYTES"]  # type: ignore[valid-type]
Size = Annotated[int, msgspec.Meta(ge=0, le=2**40)]
Elements = Floats | list[Any]
"""A tensor's elements in row-major order: an array if all are numbers."""


class Parameters(msgspec.Struct, frozen=True):
    """Those that mean something here, of a request, an input or an output."""

    binary_data_size: Size | None = None
    binary_data: bool | None = None
    binary_data_output: bool = False


class Input(msgspec.Struct):
    name: str
    shape: Annotated[list[Size], msgspec.Meta(min_length=1, max_length=2)]
    datatype: Datatype
    parameters: Parameters = Parameters()
    data: Any = None


class Output(msgspec.Struct):
    name: str
    parameters: Parameters = Parameters()


class InferenceRequest(msgspec.Struct):
    """Tensors of rows: one for each column, or one of all the features."""

    inputs: Annotated[list[Input], msgspec.Meta(min_length=1)]
    id: str | None = None
    parameters: Parameters = Parameters()
    outputs: list[Output] = []


def parse(body: bytes, header_length: str | None, parser: simdjson.Parser) -> InferenceRequest:
    """The request, with each input's `data` as `Elements`."""
    binary = memoryview(b"")
    if header_length is not None:
        if not (header_length.isdecimal() and len(header_length) < 20):
            raise InvalidInput("Inference-Header-Content-Length must be the JSON's size in bytes.")
        body, binary = body[: int(header_length)], memoryview(body)[int(header_length) :]
    try:
        request = msgspec.convert(_envelope(body, parser), InferenceRequest)
    except (ValueError, RecursionError) as error:
        raise InvalidInput(f"This is not an inference request: {error}. See /docs.") from None
    for tensor in request.inputs:
        if (size := tensor.parameters.binary_data_size) is None:
            tensor.data = _from_json(tensor)
        else:
            tensor.data, binary = _from_binary(tensor, binary[:size]), binary[size:]
        if len(tensor.data) != prod(tensor.shape):
            raise InvalidInput(
                f"Input {quoted(tensor.name)} has {len(tensor.data):,} values, which do not fit "
                f"its shape {tensor.shape}. Correct one or the other."
            )
    return request


def _envelope(body: bytes, parser: simdjson.Parser) -> Any:
    """The JSON as Python values, but for the tensors' data, which is left in the parser."""
    try:
        document = parser.parse(body)
    except (ValueError, RuntimeError):
        # Clients write a missing number as NaN, which is not JSON, but which Python reads.
        return json.loads(body)
    request = _fields(document, InferenceRequest, unopened="inputs")
    if isinstance(request, dict) and isinstance(request.get("inputs"), simdjson.Array):
        request["inputs"] = [_fields(item, Input, unopened="data") for item in request["inputs"]]
    return request


def _fields(element: Any, shape: type[msgspec.Struct], unopened: str) -> Any:
    if not isinstance(element, simdjson.Object):
        return _opened(element)
    keys = set(element)  # A look-up scans the object, and a failed one is slow.
    given = ((name, element[name]) for name in shape.__struct_fields__ if name in keys)
    return {name: v if name == unopened else _opened(v) for name, v in given if v is not None}


def _opened(element: Any) -> Any:
    if isinstance(element, simdjson.Array):
        return element.as_list()
    return element.as_dict() if isinstance(element, simdjson.Object) else element


def _from_json(tensor: Input) -> Elements:
    if isinstance(tensor.data, simdjson.Array):
        if len(tensor.data) and isinstance(tensor.data[0], simdjson.Array):
            _check_rows(tensor, tensor.data)
        with suppress(TypeError):
            numbers = np.frombuffer(tensor.data.as_buffer(of_type="d"))
            if tensor.datatype in ("FP16", "FP32"):
                return _as_meant(tensor, numbers)
            if not _has_long_ids(tensor, numbers):
                return numbers
    elements = _opened(tensor.data)
    if not isinstance(elements, list):
        raise InvalidInput(f'Input {quoted(tensor.name)} needs its values as a list in "data".')
    if elements and isinstance(elements[0], list):
        _check_rows(tensor, elements)
        elements = [each for row in elements for each in row]
    if tensor.datatype in ("FP16", "FP32") and set(map(type, elements)) <= {float, type(None)}:
        return _as_meant(tensor, np.array(elements, np.float64))
    return elements


def _as_meant(tensor: Input, numbers: Floats) -> Floats:
    """Undo the widening that a client does when it writes narrow floats as JSON."""
    with np.errstate(over="ignore"):
        narrow = numbers.astype(NUMPY_TYPES[tensor.datatype])
    return np.where(narrow == numbers, _widened(narrow), numbers)


def _check_rows(tensor: Input, rows: Any) -> None:
    """Uneven rows could add up to the right count, yet put values in the wrong columns."""
    with suppress(TypeError):
        if set(map(len, rows)) == {prod(tensor.shape[1:])}:
            return
    raise InvalidInput(
        f"The rows of input {quoted(tensor.name)} do not all fit its shape {tensor.shape}. "
        "Give each row one value for each column."
    )


def _from_binary(tensor: Input, data: memoryview) -> Elements:
    try:
        if tensor.datatype == "BYTES":
            return list(_strings(data))
        values = np.frombuffer(data, NUMPY_TYPES[tensor.datatype])
    except (ValueError, struct.error):
        raise InvalidInput(
            f"The binary data of input {quoted(tensor.name)} is not whole {tensor.datatype} "
            "values. Check binary_data_size, and send text as UTF-8."
        ) from None
    if tensor.datatype in ("FP16", "FP32"):
        return _widened(values)
    is_exact = tensor.datatype == "BOOL" or _has_long_ids(tensor, values)
    elements: Elements = values.tolist() if is_exact else values.astype(np.float64)
    return elements


def _has_long_ids(tensor: Input, values: NDArray[Any]) -> bool:
    return tensor.datatype.endswith("INT64") and bool((np.abs(values * 1.0) >= LONG_ID).any())


def _widened(narrow: NDArray[Any]) -> Floats:
    """Each as the shortest decimal that gives it: 0.8, where a cast would give 0.800000012."""
    with np.errstate(invalid="ignore"):
        wide: Floats = narrow.astype(np.float64)
        rest = np.isfinite(wide) & (wide != 0)
        if narrow.itemsize == 4:  # Rounding is much quicker than printing, and covers most values.
            scale = _SCALES[narrow.view("<u4") >> 23 & 255]
            short = np.rint(wide * scale) / scale
            fits = short.astype(np.float32) == narrow
            rounded = np.where(fits, short, np.rint(wide * (scale * 10)) / (scale * 10))
            is_rounded = rounded.astype(np.float32) == narrow
            wide, rest = np.where(is_rounded, rounded, wide), rest & ~is_rounded
    wide[rest] = narrow[rest].astype(str).astype(np.float64)
    return wide


def _strings(data: memoryview) -> Iterator[str]:
    """Each string follows its length in four bytes."""
    at = 0
    while at < len(data):
        (size,) = struct.unpack_from("<I", data, at)
        yield struct.unpack_from(f"{size}s", data, at + 4)[0].decode()
        at += 4 + size


def plain_values(served: ServedModel, request: InferenceRequest) -> Floats:
    """The encoded (required, rows) matrix, or `NotPlain`."""
    first = request.inputs[0]
    if _holds_all_features(served, request) and isinstance(first.data, np.ndarray):
        return served.plain.matrix(first.data.reshape(first.shape).T[served.positions])
    return _stacked(served, request, served.plain.column)


def read_values(served: ServedModel, request: InferenceRequest) -> Floats:
    """The encoded (required, rows) matrix, with what is not plain read as a table's cells are."""

    def read(index: int, elements: Elements) -> Floats:
        with suppress(NotPlain):
            return served.plain.column(index, elements)
        feature = served.required[index]
        listed = elements if isinstance(elements, list) else elements.tolist()
        listed = [None if cell != cell else cell for cell in listed]
        series = convert_values(listed, feature.column, served.text_levels.get(feature.name))
        values: Floats = encode(pl.DataFrame({feature.name: series}), [feature])[0]
        return values

    return _stacked(served, request, read)


def _holds_all_features(served: ServedModel, request: InferenceRequest) -> bool:
    return len(request.inputs) == 1 and request.inputs[0].shape[1:] == [len(served.model.features)]


def _stacked(
    served: ServedModel, request: InferenceRequest, read: Callable[[int, Elements], Floats]
) -> Floats:
    if _holds_all_features(served, request):
        rows, width = request.inputs[0].shape
        columns = [request.inputs[0].data[position::width] for position in served.positions]
    else:
        rows, columns = request.inputs[0].shape[0], _by_name(served, request.inputs)
    if not rows <= max(len(tensor.data) for tensor in request.inputs):
        raise InvalidInput(f"Input {quoted(request.inputs[0].name)} has rows but no values.")
    values = np.empty((len(columns), rows))
    for index, elements in enumerate(columns):
        values[index] = read(index, elements)
    return values


def _by_name(served: ServedModel, inputs: list[Input]) -> list[Elements]:
    tensors = {tensor.name: tensor for tensor in inputs}
    rows = inputs[0].shape[0]
    remedy = (
        "Send a tensor for each required column, named after it, or one tensor of shape "
        f"[rows, {len(served.model.features)}] in the order of the model's features."
    )
    if len(tensors) < len(inputs):
        twice = Counter(tensor.name for tensor in inputs).most_common(1)[0][0]
        raise InvalidInput(f"Two inputs are named {quoted(twice)}. {remedy}")
    if absent := [feature.name for feature in served.required if feature.name not in tensors]:
        raise InvalidInput(f"There is no input for {named(absent)}. {remedy}")
    needed = [tensors[feature.name] for feature in served.required]
    for tensor in needed:
        if tensor.shape not in ([rows], [rows, 1]):
            raise InvalidInput(
                f"Input {quoted(tensor.name)} has the shape {tensor.shape}, where the first input "
                f"calls for [{rows}] or [{rows}, 1]. {remedy}"
            )
    return [tensor.data for tensor in needed]

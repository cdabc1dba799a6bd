"""Replies of the Open Inference Protocol, as JSON or with Triton's binary tensor data."""

import struct
from typing import Annotated, Any

import numpy as np
from msgspec.json import encode
from pydantic import BaseModel

from prunery.arrays import Ints
from prunery.errors import InvalidInput
from prunery.serving.answers import Reply, joined
from prunery.serving.served import Answer, ServedModel
from prunery.serving.tensors import HEADER_LENGTH, NUMPY_TYPES, InferenceRequest, Output
from prunery.spec import doc
from prunery.text import named, quoted


class TensorMetadata(BaseModel):
    """An input or output of a model."""

    name: Annotated[str, doc("A column's name, or an output's.", "predictions")]
    datatype: Annotated[str, doc("The type of its elements.", "BYTES")]
    shape: Annotated[list[int], doc("Its sizes; -1 stands for any number of rows.", [1])]


class OutputTensor(TensorMetadata):
    """One output, for all rows."""

    data: Annotated[list[Any], doc("The elements, row by row.", ["No"])]


class InferenceResponse(BaseModel):
    """The outputs that were asked for, or else all of them."""

    model_name: Annotated[str, doc("The id or alias that was called.", "churn")]
    model_version: Annotated[str, doc("The model that answered.", "mdl_3b8e5a1f7c9d2046")]
    id: Annotated[str, doc("The request's id, or empty.", "42")]
    parameters: Annotated[
        dict[str, str], doc("`warnings`, as JSON text, if there are any.", {"warnings": "[…]"})
    ] = {}
    outputs: Annotated[list[OutputTensor], doc("`predictions`, then any `probabilities`.", [])]


def outputs_of(served: ServedModel) -> dict[str, tuple[str, list[int]]]:
    """Each output's datatype, and its shape within one row."""
    if (classes := served.model.classes) is None:
        return {"predictions": ("FP64", [])}
    kinds = {str: "BYTES", bool: "BOOL", int: "INT64", float: "FP64"}
    found = {kinds[type(label)] for label in classes}
    datatype = found.pop() if len(found) == 1 else "FP64"
    return {"predictions": (datatype, []), "probabilities": ("FP64", [len(classes)])}


def reply(served: ServedModel, name: str, request: InferenceRequest, answer: Answer) -> Reply:
    """An `InferenceResponse` to a request."""
    leaves, offered = answer.leaves, outputs_of(served)
    about: dict[str, Any] = {"model_name": name, "model_version": served.id, "id": request.id or ""}
    if answer.oddities and (warnings := answer.warnings):
        about["parameters"] = {"warnings": encode(warnings).decode()}
    parts, binary = [encode(about)[:-1], b',"outputs":['], []
    asked = {output.name: output for output in request.outputs or map(Output, offered)}
    for i, output in enumerate(asked.values()):
        if output.name not in offered:
            raise InvalidInput(f"There is no output {quoted(output.name)}, only {named(offered)}.")
        datatype, shape = offered[output.name]
        tensor = {"name": output.name, "datatype": datatype, "shape": [len(leaves), *shape]}
        parts.append(b"," * (i > 0) + encode(tensor)[:-1])
        as_binary = output.parameters.binary_data
        if request.parameters.binary_data_output if as_binary is None else as_binary:
            binary.append(_binary(served, output.name, datatype, leaves))
            parts.append(b',"parameters":{"binary_data_size":%d}}' % len(binary[-1]))
        else:
            encoded = served.shares_json if shape else served.prediction_json
            parts += [b',"data":[', *joined(served, encoded, leaves), b"]}"]
    parts.append(b"]}")
    if not binary:
        return Reply(parts, answer=answer)
    length = str(sum(map(len, parts)))
    return Reply(
        parts + binary, {"content-type": "application/octet-stream", HEADER_LENGTH: length}, answer
    )


def _binary(served: ServedModel, output: str, datatype: str, leaves: Ints) -> bytes:
    classes, predictor = served.model.classes, served.predictor
    if classes is None or output == "probabilities":
        return predictor.values[leaves].astype("<f8", copy=False).tobytes()
    labels = predictor.labels[leaves]
    if datatype != "BYTES":
        return np.array(classes, NUMPY_TYPES[datatype])[labels].tobytes()
    texts = [struct.pack("<I", len(text)) + text for text in (str(c).encode() for c in classes)]
    return b"".join(map(texts.__getitem__, labels.tolist()))

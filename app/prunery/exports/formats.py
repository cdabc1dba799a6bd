"""The export formats, by name."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from prunery.exports.drawing.dot import dot_source
from prunery.exports.drawing.svg import draw
from prunery.exports.mlflow import mlflow_archive
from prunery.exports.pmml import pmml_document
from prunery.exports.python import python_module
from prunery.exports.sql import Dialect, sql_expression
from prunery.exports.text import rules_text
from prunery.model.frozen import FrozenModel

FormatName = Literal["json", "rules", "svg", "dot", "python", "sql", "onnx", "pmml", "mlflow"]


class Format(NamedTuple):
    media_type: str
    suffix: str
    example: str
    """How such a file starts."""
    write: Callable[[FrozenModel, Dialect], str | bytes]


def _onnx(model: FrozenModel) -> bytes:
    # The library is slow to import, and most processes never need it.
    from prunery.exports.onnx import onnx_model

    return onnx_model(model)


FORMATS: dict[FormatName, Format] = {
    "json": Format(
        "application/json", "json", '{"format":1,"task":…', lambda model, _: model.model_dump_json()
    ),
    "rules": Format("text/plain", "txt", "if tenure <= 5.5…", lambda model, _: rules_text(model)),
    "svg": Format("image/svg+xml", "svg", "<svg …", lambda model, _: draw(model)),
    "dot": Format("text/vnd.graphviz", "dot", "digraph …", lambda model, _: dot_source(model)),
    "python": Format(
        "text/x-python", "py", '"""A decision tree …', lambda model, _: python_module(model)
    ),
    "sql": Format("text/plain", "sql", "CASE WHEN …", sql_expression),
    "onnx": Format("application/octet-stream", "onnx", "(binary)", lambda model, _: _onnx(model)),
    "pmml": Format("application/xml", "pmml", "<?xml …", lambda model, _: pmml_document(model)),
    "mlflow": Format("application/zip", "zip", "(binary)", lambda model, _: mlflow_archive(model)),
}


def export(model: FrozenModel, name: FormatName, dialect: Dialect = "sqlite") -> bytes:
    written = FORMATS[name].write(model, dialect)
    return written.encode() if isinstance(written, str) else written

"""A model's figures by node and class, which outweigh all else in it when classes are many.

A class that a node's rows lack has the same figure in the node's children. So only the figures that
differ from the parent's are stored, and the rest share the parent's objects once loaded.
"""

import zlib
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from prunery.model.frozen import FrozenModel, Nodes
from prunery.storage.packing import pack, unpack
from prunery.storage.sql_types import not_finite

_FIELDS = ("value", "counts")
_LEAST_CLASSES = 8
"""A model with fewer is stored whole."""


class _Changes(NamedTuple):
    changed: NDArray[np.uint8]
    """By node, a bitmap of the classes whose figures are not the parent's."""
    figures: NDArray[Any]


def split(model: FrozenModel) -> tuple[FrozenModel, bytes | None]:
    """The model without its matrices, and those, packed."""
    if len(model.classes or ()) < _LEAST_CLASSES:
        return model, None
    parents, packed = _parents(model.nodes), {}
    for name in _FIELDS:
        if rows := getattr(model.nodes, name, None):
            matrix = np.array(rows)
            if not np.isfinite(matrix).all():
                raise not_finite(f"nodes.{name}")
            changed = matrix != matrix[parents]
            changed[0] = True
            packed[name] = _Changes(np.packbits(changed, axis=1), matrix[changed])
    return _with(model, {name: [] for name in packed}), zlib.compress(pack(packed), level=1)


def joined(outline: FrozenModel, matrices: bytes | None) -> FrozenModel:
    """The model that `split` was given."""
    if matrices is None:
        return outline
    parents, classes = _parents(outline.nodes), len(outline.classes or ())
    fields = {}
    for name, changes in unpack(zlib.decompress(matrices), dict[str, _Changes]).items():
        rows, figures = [[0] * classes], iter(changes.figures.tolist())
        for parent, bitmap in zip(parents, changes.changed, strict=True):
            rows.append(row := rows[parent + 1].copy())
            for label in np.flatnonzero(np.unpackbits(bitmap)).tolist():
                row[label] = next(figures)
        fields[name] = rows[1:]
    return _with(outline, fields)


def _parents(nodes: Nodes) -> list[int]:
    parents = [-1] * len(nodes.left)
    for node, left in enumerate(nodes.left):
        if left is not None:
            parents[left] = parents[left + 1] = node
    return parents


def _with(model: FrozenModel, fields: dict[str, Any]) -> FrozenModel:
    return model.model_copy(update={"nodes": model.nodes.model_copy(update=fields)})

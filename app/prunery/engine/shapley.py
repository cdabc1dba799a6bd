"""Exact Shapley values of a tree's predictions, in one tour of the tree for a batch of rows.

A column that is left out sends a row down both sides of its splits, in training's proportions. For
one leaf and one column, let z be the product of those proportions on the way to the leaf, and let
o be 1 if the row itself would go that way at all of the column's splits, or else 0. With
f(t) = z(1 - t) + ot, the leaf gives that column

    value × ∫₀¹ (o - z) / f(t) × (the product of every column's f(t)) dt.

The integrand is a polynomial, so a few points of Gauss's quadrature give it exactly. The products
are built on the way down. Their sums over leaves are built on the way up, where each branch adds
its own (o - z) / f and takes back that of the column's previous branch.
"""

from typing import NamedTuple

import numpy as np

from prunery.arrays import Floats, Ints
from prunery.engine.jit import kernel, step
from prunery.engine.tree import LEAF, Tree, goes_left

_BATCH = 64
_LEAST_ROWS = 1e-12
"""Stands for no rows, so that no f is 0."""


class Tour(NamedTuple):
    """What the Shapley values of all rows have in common. A node stands for the branch into it."""

    steps: Ints
    """Depth first: a node on the way down, and `~node` on the way up."""
    parent: Ints
    depth: Ints
    previous: Ints
    """The nearest branch above that tests the same column, or else 0."""
    share: Floats
    """z. The root's is 1."""
    reach: Floats
    """The share of all training rows."""
    points: Floats
    weights: Floats


class _Stack(NamedTuple):
    """By depth, for the nodes on the way to the present one. The last axis is the batch's rows."""

    follows: Floats
    """o."""
    product: Floats
    """By point, the product of every column's f."""
    total: Floats
    """By point, the sum of value × product over the leaves below."""


def plan_tour(tree: Tree, rows: Floats) -> Tour:
    """`rows` are the training rows at each node."""
    size, cover = len(rows), (rows + _LEAST_ROWS).tolist()
    parent, depth, previous, columns = ([0] * size for _ in range(4))
    share, reach = [1.0] * size, [1.0] * size
    features, lefts = tree.feature.tolist(), tree.left.tolist()
    latest = dict.fromkeys(features, 0)
    steps, pending = [], [0]
    while pending:
        node = pending.pop()
        if node:
            steps.append(node)
            latest[features[parent[max(node, ~node)]]] = node if node > 0 else previous[~node]
        if node >= 0 and (left := lefts[node]) != LEAF:
            above = latest[features[node]]
            for child in (left + 1, left):
                part = cover[child] / (cover[left] + cover[left + 1])
                parent[child], depth[child], previous[child] = node, depth[node] + 1, above
                share[child], reach[child] = share[above] * part, reach[node] * part
                columns[child] = columns[node] + (above == 0)
                pending += [~child, child]
    points, weights = np.polynomial.legendre.leggauss(max(1, (max(columns) + 1) // 2))
    positions = (np.array(each, np.int32) for each in (steps, parent, depth, previous))
    return Tour._make([*positions, np.array(share), np.array(reach), (points + 1) / 2, weights / 2])


def shapley(tree: Tree, tour: Tour, outputs: Floats, values: Floats, explained: Ints) -> Floats:
    """Each column's share for each row, in the shape of `values`: (columns, rows).

    `outputs` is (nodes, outputs), and `explained` says which output is shared out for each row.
    """
    shape = tour.depth.max() + 1, len(tour.points), min(_BATCH, max(1, len(explained)))
    stack = _Stack(np.ones(shape[::2]), np.ones(shape), np.zeros(shape))
    shares = np.zeros_like(values)
    _shapley(tree, tour, outputs, values, explained, stack, shares)
    return shares


@kernel
def _shapley(
    tree: Tree,
    tour: Tour,
    outputs: Floats,
    values: Floats,
    explained: Ints,
    stack: _Stack,
    shares: Floats,
) -> None:
    size = stack.follows.shape[1]
    for first in range(0, len(explained), size):
        rows = slice(first, first + size)
        for node in tour.steps:
            column = tree.feature[tour.parent[max(node, ~node)]]
            if node > 0:
                _descend(tree, tour, node, values[column, rows], stack)
                _start_total(tree, node, tour.depth[node], outputs[node], explained[rows], stack)
            else:
                _ascend(tour, ~node, stack, shares[column, rows])


@step
def _descend(tree: Tree, tour: Tour, node: int, cells: Floats, stack: _Stack) -> None:
    parent, depth, previous = tour.parent[node], tour.depth[node], tour.previous[node]
    now, before = stack.follows[depth], stack.follows[tour.depth[previous]]
    is_left = node == tree.left[parent]
    for row in range(len(cells)):
        now[row] = before[row] * (goes_left(tree, parent, cells[row]) == is_left)
    for point, t in enumerate(tour.points):
        absent, absent_before = tour.share[node] * (1 - t), tour.share[previous] * (1 - t)
        product, above = stack.product[depth, point], stack.product[depth - 1, point]
        for row in range(len(cells)):
            product[row] = above[row] * (absent + now[row] * t) / (absent_before + before[row] * t)


@step
def _start_total(
    tree: Tree, node: int, depth: int, outputs: Floats, explained: Ints, stack: _Stack
) -> None:
    is_leaf = tree.feature[node] == LEAF
    for point in range(stack.total.shape[1]):
        total, product = stack.total[depth, point], stack.product[depth, point]
        for row in range(len(explained)):
            total[row] = product[row] * outputs[explained[row]] if is_leaf else 0.0


@step
def _ascend(tour: Tour, node: int, stack: _Stack, shares: Floats) -> None:
    depth, previous = tour.depth[node], tour.previous[node]
    now, before = stack.follows[depth], stack.follows[tour.depth[previous]]
    z, z_before = tour.share[node], tour.share[previous]
    for point, t in enumerate(tour.points):
        total, above = stack.total[depth, point], stack.total[depth - 1, point]
        weight = tour.weights[point]
        for row in range(len(shares)):
            added = (now[row] - z) / (z * (1 - t) + now[row] * t)
            taken_back = (before[row] - z_before) / (z_before * (1 - t) + before[row] * t)
            shares[row] += weight * total[row] * (added - taken_back)
            above[row] += total[row]

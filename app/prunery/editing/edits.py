"""Pruning a node, forcing its split or letting it grow, within the run's constraints."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from prunery.arrays import Ints, Longs
from prunery.builders.fitted import count_of
from prunery.builders.grower import Grower
from prunery.builders.training import Training
from prunery.control import Control
from prunery.editing.estimate import estimate, frozen_like, serving
from prunery.editing.splits import stump
from prunery.editing.structure import branch, depths, graft, rows_in, structure_of
from prunery.engine.pruning.path import pruning_path, steps_at
from prunery.engine.tree import LEAF, Tree, cut, route
from prunery.errors import InvalidInput
from prunery.model.frozen import FrozenModel
from prunery.spec import ResolvedSpec, TreeParams
from prunery.spec.edits import Edit, Split
from prunery.text import counted

_UNLIMITED = 2**31 - 1
_NEW = -1
_NEVER_PRUNED = 1e280
"""As a split's gain."""


class Budget(NamedTuple):
    leaves: int
    depth: int

    @classmethod
    def of(cls, spec: ResolvedSpec, params: TreeParams) -> "Budget":
        """A builder may set `max_leaf_nodes` just to name a tree. That is no limit."""
        asked = params.max_leaf_nodes if params.max_leaf_nodes in spec.grid.max_leaf_nodes else None
        return cls(
            min(spec.selection.max_leaves or _UNLIMITED, asked or _UNLIMITED),
            min(spec.selection.max_depth or _UNLIMITED, params.max_depth or _UNLIMITED),
        )


def edit(
    model: FrozenModel, training: Training, edits: Sequence[Edit], budget: Budget, control: Control
) -> FrozenModel:
    """The model after the edits. Raises InvalidInput for the first that cannot be made."""
    editor = _Editor(model, training, budget, control)
    for number, each in enumerate(edits):
        try:
            editor.apply(each)
        except InvalidInput as error:
            if len(edits) == 1:
                raise
            raise InvalidInput(f"edits[{number}]: {error}") from error
    return editor.frozen()


class _Editor:
    def __init__(
        self, model: FrozenModel, training: Training, budget: Budget, control: Control
    ) -> None:
        self._model, self._training, self._budget = model, training, budget
        self._params, self._control = model.params, control
        self._grower = Grower(training, training.all_rows, model.params, control)
        self._tree = structure_of(model, training)
        self._was = np.arange(len(self._tree.left))
        """By node, its number in the model, or _NEW."""

    def apply(self, edit: Edit) -> None:
        if edit.node > (last := len(self._tree.left) - 1):
            raise InvalidInput(f"There is no node {edit.node}: the last is {last}.")
        if edit.split is not None:
            self._force(edit.node, edit.split)
        elif edit.grow:
            self._grow(edit.node)
        elif self._tree.left[edit.node] == LEAF:
            raise InvalidInput(f"Node {edit.node} is a leaf already, so there is nothing to prune.")
        else:
            self._prune(edit.node)

    def frozen(self) -> FrozenModel:
        """An old node keeps its value, which may be an ensemble's, as far as constraints allow."""
        fitted = estimate(self._training, self._tree, self._params)
        model = frozen_like(self._model, self._training, fitted)
        if len(self._was) == 1:
            return model
        values, old = np.array(model.nodes.value), np.flatnonzero(self._was != _NEW)
        values[old] = [self._model.nodes.value[node] for node in self._was[old]]
        task = fitted.task
        values = task.constrained(self._tree, values, fitted.weight)
        labels = model.nodes.label and [model.nodes.label[0], *task.labels(values)[1:].tolist()]
        return serving(model, values.tolist(), labels)

    @property
    def _leaves(self) -> int:
        return (len(self._tree.left) + 1) // 2

    def _prune(self, node: int) -> None:
        left = self._tree.left
        self._tree, kept = cut(self._tree, (left != LEAF) & ~branch(left, node))
        self._was = self._was[kept]

    def _extend(self, tree: Tree) -> None:
        self._was = np.append(self._was, np.full(len(tree.left) - len(self._was), _NEW))
        self._tree = tree

    def _force(self, node: int, split: Split) -> None:
        if self._tree.left[node] == LEAF:
            self._require_room(node, depths(self._tree.left)[node])
        training = self._training
        rows = rows_in(training, self._tree, node)
        forced = stump(split, training, rows)
        sides = route(forced, training.columns.values, rows)
        for side, name in ((1, "left"), (2, "right")):
            self._require_leaf(rows[sides == side], name)
        self._prune(node)  # It keeps its number, since only later nodes go.
        self._extend(graft(self._tree, {node: forced}))

    def _require_room(self, node: int, depth: int) -> None:
        if self._leaves >= self._budget.leaves:
            raise InvalidInput(
                f"The run allows at most {self._budget.leaves:,} leaves. Prune another node first."
            )
        if depth >= self._budget.depth:
            raise InvalidInput(
                f"The run allows a depth of at most {self._budget.depth}, which node {node} has "
                "reached."
            )

    def _require_leaf(self, rows: Ints, side: str) -> None:
        training, params = self._training, self._params
        least = count_of(params.min_samples_leaf, len(training.target))
        if not len(rows):
            raise InvalidInput(f"That split sends none of the node's training rows {side}.")
        if len(rows) < least:
            raise InvalidInput(
                f"That split sends {counted(len(rows), 'training row')} {side}, but the model's "
                f"min_samples_leaf asks for {least:,}."
            )
        target = training.target[rows]
        weight = self._grower.task.growth_weights(target, training.weight[rows]).sum()
        if weight < params.min_weight_fraction_leaf * self._grower.total_weight * (1 - 1e-12):
            raise InvalidInput(
                f"That split sends less weight {side} than the model's min_weight_fraction_leaf "
                f"of {params.min_weight_fraction_leaf:g}."
            )
        if params.criterion == "poisson" and not target.any():
            raise InvalidInput(
                f"That split sends only zeros {side}, and a Poisson tree may not predict zero."
            )

    def _grow(self, node: int) -> None:
        """Add the splits that pay the model's price for a leaf, or else the best single one."""
        left, depth = self._tree.left, depths(self._tree.left)
        ends = np.flatnonzero(branch(left, node) & (left == LEAF))
        self._require_room(ends[depth[ends].argmin()], depth[ends].min())
        tree = graft(self._tree, self._branches(ends, depth))
        if len(tree.left) == len(left):
            raise InvalidInput(
                f"Node {node} cannot grow: its rows are all alike, or too few for the model's "
                "limits on leaves."
            )
        fitted, old = estimate(self._training, tree, self._params), np.flatnonzero(left != LEAF)
        gain = fitted.gains(self._params.pruning_risk)
        gain[old] = _NEVER_PRUNED
        schedule, breakpoints = pruning_path(tree.left, tree.left != LEAF, gain)
        most = min(self._budget.leaves, self._params.max_leaf_nodes or _UNLIMITED)
        step = max(
            steps_at(breakpoints, np.array([self._params.ccp_alpha]))[0],
            np.argmax(schedule.leaves() <= max(most, self._leaves)),
        )
        splits = schedule.leaf_from > step
        splits[old] = True
        if not splits[ends].any():
            open_ends = ends[tree.left[ends] != LEAF]
            splits[open_ends[fitted.growth.gain[open_ends].argmax()]] = True
        self._extend(cut(tree, splits)[0])

    def _branches(self, leaves: Longs, depth: Ints) -> dict[int, Tree]:
        """What greedy growth makes of each leaf's rows."""
        training = self._training
        reached = route(self._tree, training.columns.values, training.all_rows)
        min_split = count_of(self._params.min_samples_split, len(reached))
        room = self._budget.leaves - self._leaves
        # A node's error is at most its impurity, but its cost need not be.
        floor = self._params.ccp_alpha if training.task.costs is None else 0.0

        def grown(leaf: int) -> Tree:
            deepest = min(self._budget.depth - int(depth[leaf]), room)
            rows = training.all_rows[reached == leaf]
            tree = self._grower.grow(rows, deepest, min_split, alpha_floor=floor)[0].tree
            return tree if len(tree.left) > 1 else self._grower.grow(rows, 1, min_split)[0].tree

        sizes = np.bincount(reached, minlength=len(depth))
        chosen = leaves[
            (sizes[leaves] >= min_split) & (depth[leaves] < self._budget.depth)
        ].tolist()
        return dict(zip(chosen, self._control.map(grown, chosen), strict=True))

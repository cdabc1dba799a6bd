"""How often trees grown on other rows make a model's top splits, and where they cut."""

from collections.abc import Iterator, Sequence

from prunery.model.frozen import FrozenModel
from prunery.model.rules import Rules, sides
from prunery.results.validation import SplitStability, TreeStability

_LEVELS = 3


def stability_of(model: FrozenModel, trees: Sequence[FrozenModel]) -> TreeStability:
    """The trees have the model's features. A place is a way down through the same columns."""
    tops = [{tree.nodes.feature[node] for node, *_ in _top(tree, [])} for tree in trees]
    splits, rules = [], Rules(model)
    for node, depth, twins in _top(model, [(tree, 0) for tree in trees]):
        left = sides(model, node)[0]
        cuts = [tree.nodes.threshold[twin] for tree, twin in twins]
        splits.append(
            SplitStability(
                node=node,
                depth=depth,
                column=left.feature.name,
                condition=rules.stated(left).text(),
                agreement=len(twins) / len(trees),
                used=sum(model.nodes.feature[node] in top for top in tops) / len(trees),
                threshold=model.nodes.threshold[node],
                thresholds=[cut for cut in cuts if cut is not None],
                conditions=[rules.stated(sides(tree, twin)[0]).text() for tree, twin in twins],
            )
        )
    return TreeStability(trees=len(trees), splits=splits)


_Places = list[tuple[FrozenModel, int]]


def _top(
    model: FrozenModel, places: _Places, node: int = 0, depth: int = 0
) -> Iterator[tuple[int, int, _Places]]:
    """Each top split, its depth, and the nodes at its place in other trees that use its column."""
    if depth == _LEVELS or (left := model.nodes.left[node]) is None:
        return
    twins = [
        (tree, at) for tree, at in places if tree.nodes.feature[at] == model.nodes.feature[node]
    ]
    yield node, depth, twins
    for side in (0, 1):
        below = [
            (tree, (tree.nodes.left[at] or 0) + (side ^ _mirrored(model, node, tree, at)))
            for tree, at in twins
        ]
        yield from _top(model, below, left + side, depth + 1)


def _mirrored(model: FrozenModel, node: int, tree: FrozenModel, twin: int) -> bool:
    """Whether two splits of levels have their sides the other way round."""
    ours, theirs = set(model.nodes.levels[node] or ()), set(tree.nodes.levels[twin] or ())
    return bool(ours and theirs) and 2 * len(ours & theirs) < min(len(ours), len(theirs))

"""The smaller trees of a pruning path, as models of their own."""

from prunery.model.frozen import Cutback, FrozenModel, Nodes


def cut(cutback: Cutback, alpha: float) -> FrozenModel:
    """The tree that pruning at `alpha` leaves."""
    nodes = cutback.model.nodes
    kept, left = [0], list[int | None]()
    for node in kept:
        child = nodes.left[node]
        if child is None or cutback.leaf_from[node] <= alpha:
            left.append(None)
        else:
            left.append(len(kept))
            kept += [child, child + 1]
    columns = {name: values and [values[node] for node in kept] for name, values in nodes}
    for name in ("feature", "threshold", "levels"):
        columns[name] = [child and value for child, value in zip(left, columns[name], strict=True)]
    return cutback.model.model_copy(update={"nodes": Nodes(**columns | {"left": left})})

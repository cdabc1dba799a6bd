"""The smaller trees of a pruning path, as models of their own."""

import numpy as np
from pydantic import BaseModel

from prunery.engine.tree import LEAF, top_nodes
from prunery.model.frozen import FrozenModel, Nodes


class PathTrees(BaseModel):
    """A large tree of the selected pruning path, from which every smaller step can be cut."""

    model: FrozenModel
    leaf_from: list[float]
    """By node, the `ccp_alpha` from which it is a leaf or gone. It never rises down a branch."""

    def at(self, alpha: float) -> FrozenModel:
        """The tree that pruning at `alpha` leaves."""
        nodes = self.model.nodes
        left = np.array([child or LEAF for child in nodes.left], np.int32)
        kept, left = top_nodes(left, (np.array(self.leaf_from) > alpha) & (left != LEAF))
        top = {name: values and [values[node] for node in kept] for name, values in nodes}
        top["left"] = left.tolist()
        for node in np.flatnonzero(left == LEAF):
            for name in ("feature", "left", "threshold", "levels"):
                top[name][node] = None
            top["missing_left"][node] = False
        return self.model.model_copy(update={"nodes": Nodes(**top)})

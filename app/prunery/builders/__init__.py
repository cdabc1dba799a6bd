"""Ways of growing a tree. Each is a module that meets the contract `Builder`."""

from collections.abc import Sequence
from typing import Protocol

from prunery.builders import greedy, guided, lookahead
from prunery.builders.fitted import FittedTree
from prunery.builders.training_set import TrainingSet
from prunery.spec import TreeParams
from prunery.spec.params import GrowthName
from prunery.spec.run import Selection


class Builder(Protocol):
    SHARED: tuple[str, ...]
    """The parameters whose values one call of `trees` can serve together."""

    def variants(self, params: TreeParams, selection: Selection) -> list[TreeParams]:
        """The combinations that one point of the grid stands for."""

    def trees(self, source: TrainingSet, combinations: Sequence[TreeParams]) -> list[FittedTree]:
        """For each combination, a tree that early stopping and pruning cut its trees from.

        Combinations differ only in `SHARED`, and may be given one and the same tree. What is cut
        from it depends on no other rows, no other combination, and not on the number of threads.
        """


_BUILDERS: dict[GrowthName, Builder] = {"greedy": greedy, "lookahead": lookahead, "guided": guided}


def builder_for(params: TreeParams) -> Builder:
    return _BUILDERS[params.growth]

"""Ways of growing a tree. Each is a module that meets the contract `Builder`."""

from collections.abc import Sequence
from typing import Protocol

from prunery.arrays import Ints
from prunery.builders import greedy
from prunery.builders.fitted import FittedTree
from prunery.builders.training import Training
from prunery.control import Control
from prunery.spec import TreeParams


class Builder(Protocol):
    CUTS_BACK: tuple[str, ...]
    """The parameters that can be applied to its grown tree. Any other needs a tree of its own."""

    def grow(
        self, training: Training, rows: Ints, combinations: Sequence[TreeParams], control: Control
    ) -> FittedTree:
        """One tree, from the ascending `rows` and no others, that holds all the `combinations`.

        They differ only in `CUTS_BACK`. The tree must not depend on the number of threads.
        """


def builder_for(params: TreeParams) -> Builder:
    return greedy

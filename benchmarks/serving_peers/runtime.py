"""MLServer's scikit-learn runtime, with the tree fitted at start-up instead of read from a file."""

from mlserver_sklearn import SKLearnModel

from benchmarks.serving_peers import fitted_tree


class Runtime(SKLearnModel):
    async def load(self) -> bool:
        self._model = fitted_tree()
        return True

"""The tree that the serving benchmark uses, for each of the servers that it compares."""

import numpy as np
from sklearn.tree import DecisionTreeClassifier

COLUMNS = [f"x{i}" for i in range(20)]
LEAVES = 63


def sample(rows: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Numbers with a label that depends on all of them."""
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(rows, len(COLUMNS)))
    return values, (values.sum(axis=1) + rng.normal(size=rows) > 0).astype(int)


def training_rows() -> tuple[np.ndarray, np.ndarray]:
    return sample(5000)


def fitted_tree() -> DecisionTreeClassifier:
    return DecisionTreeClassifier(max_leaf_nodes=LEAVES, random_state=0).fit(*training_rows())

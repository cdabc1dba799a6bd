"""Handing the same rows and folds to scikit-learn and to rpart."""

import copy
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

_MOST_DUMMIES = 200
"""Per column. Rarer levels share one."""

Estimator = DecisionTreeClassifier | DecisionTreeRegressor


def estimator(task: str) -> Estimator:
    kind = DecisionTreeRegressor if task == "regression" else DecisionTreeClassifier
    return kind(random_state=0)


def pruned(tree: Estimator, alpha: float) -> Estimator:
    """What fit() does last: the result is a refit's, in far less time."""
    tree = copy.copy(tree).set_params(ccp_alpha=alpha)
    tree._prune_tree()
    return tree


def arrays(frame: pl.DataFrame, features: list[str], target: str) -> tuple[np.ndarray, np.ndarray]:
    """Features with one-hot categories, and the target with class codes."""
    text = frame[features].select(pl.col(pl.String).fill_null(""))
    numbers = frame[features].drop(text.columns).select(pl.all().to_physical().cast(pl.Float32))
    parts = [numbers.to_numpy()] if numbers.width else []
    if text.width:
        encoder = OneHotEncoder(max_categories=_MOST_DUMMIES, sparse_output=False, dtype=np.float32)
        parts.append(encoder.fit_transform(text.to_numpy()))
    y = frame[target]
    return np.hstack(parts), (y if y.dtype == pl.Float64 else y.rank("dense")).to_numpy()


def textbook_alphas(task: str, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Every fifth alpha of the path, thinned evenly to at most 100."""
    alphas = estimator(task).cost_complexity_pruning_path(x, y).ccp_alphas[::5].clip(0)
    return alphas[np.unique(np.linspace(0, len(alphas) - 1, 100).round().astype(int))]


def rpart(
    mode: str, frame: pl.DataFrame, features: list[str], target: str, task: str, folds: np.ndarray
) -> list[list[float]]:
    """The lines of numbers that rpart.R prints."""
    columns = [pl.col(name).to_physical().alias(f"x{i}") for i, name in enumerate(features)]
    with TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        frame.select(*columns, y=target, fold=pl.Series(folds)).write_csv(path)
        command = ["Rscript", Path(__file__).with_name("rpart.R"), mode, path, task]
        output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    return [[float(number) for number in line.split()] for line in output.splitlines()]

"""Tuning done the slow, obvious way: refit and predict for every candidate and every fold."""

from itertools import product

import numpy as np
from sklearn import metrics

from prunery.builders import greedy
from prunery.builders.training import training_rows
from prunery.control import Control
from prunery.model.predictor import Predictor
from prunery.spec import TreeParams
from prunery.tables.table import Table
from prunery.tasks import TASKS
from prunery.tuning.refit import refit

OF_PROBABILITIES = (
    "roc_auc",
    "roc_auc_ovr",
    "average_precision",
    "neg_log_loss",
    "neg_brier_score",
)


def sklearn_score(scoring, model, frame):
    """scikit-learn's metric on the model's real predictions."""
    predictor = Predictor(model)
    leaves, y = predictor.leaves(frame), frame["y"].to_numpy()
    values = predictor.values[leaves]
    w = {"sample_weight": frame[model.weight].to_numpy() if model.weight else None}
    if model.classes is None:
        score = getattr(metrics, scoring.removeprefix("neg_").replace("r2", "r2_score"))
        w |= {"power": 1.5} if "tweedie" in scoring else {}
        return score(y, values[:, 0], **w) * (1 if scoring == "r2" else -1)

    classes, positive = model.classes, model.positive_class
    labels = np.array(classes)[predictor.labels[leaves]]
    binary = {"pos_label": positive, "zero_division": 0, **w}
    p = values[:, classes.index(positive)] if positive else values
    if scoring == "neg_cost":
        cells = np.searchsorted(classes, y), predictor.labels[leaves]
        return -np.average(np.array(model.decision.costs)[cells], weights=w["sample_weight"])
    return {
        "accuracy": lambda: metrics.accuracy_score(y, labels, **w),
        "balanced_accuracy": lambda: metrics.balanced_accuracy_score(y, labels, **w),
        "f1": lambda: metrics.f1_score(y, labels, **binary),
        "precision": lambda: metrics.precision_score(y, labels, **binary),
        "recall": lambda: metrics.recall_score(y, labels, **binary),
        "f1_macro": lambda: metrics.f1_score(y, labels, average="macro", **w),
        "f1_weighted": lambda: metrics.f1_score(y, labels, average="weighted", **w),
        "matthews_corrcoef": lambda: metrics.matthews_corrcoef(y, labels, **w),
        "roc_auc": lambda: metrics.roc_auc_score(y == positive, p, **w),
        "roc_auc_ovr": lambda: metrics.roc_auc_score(y, p, multi_class="ovr", **w),
        "average_precision": lambda: metrics.average_precision_score(y == positive, p, **w),
        "neg_log_loss": lambda: -metrics.log_loss(y, values, labels=classes, **w),
        "neg_brier_score": lambda: -metrics.brier_score_loss(y, values, labels=classes, **w),
    }[scoring]()


class Reference:
    """`like` is any model of the run: it only says which columns play which part."""

    def __init__(self, spec, table, like):
        self.spec, self.table, self.like = spec, table, like

    def model(self, rows, params, shrinkage):
        like = self.like.model_copy(update={"params": TreeParams(**params), "shrinkage": shrinkage})
        return refit(like, Table(self.table.frame[rows], self.table.columns), Control())

    def score(self, train, scored, params, shrinkage, scoring=None):
        model = self.model(train, params, shrinkage)
        return sklearn_score(scoring or self.spec.scoring, model, self.table.frame[scored])

    def alphas(self, rows, params):
        """One alpha for each step of the path on `rows`."""
        frame, spec = self.table.frame[rows], self.spec
        training = training_rows(
            Table(frame, self.table.columns),
            np.ones(len(rows), bool),
            features=spec.features,
            categorical=[],
            target="y",
            weight=spec.weight,
            task=TASKS[spec.task].of(spec, frame["y"]),
            seed=spec.seed,
            control=Control(),
        )
        params = TreeParams(**params)
        fitted = greedy.grow(training, training.all_rows, [params], Control())
        points = fitted.path(fitted.splits(params), params.pruning_risk).breakpoints
        return [*np.maximum(np.sqrt(points[:-1] * points[1:]), 1e-300), 1e300]

    def select(self, rows, splits):
        """The parameters, shrinkage, leaves and mean CV score that selection on `rows` gives."""
        grid = self.spec.grid.model_dump()
        listed = grid.pop("ccp_alpha")
        candidates = []
        for values in product(*grid.values()):
            params = dict(zip(grid, values, strict=True))
            for alpha in self.alphas(rows, params) if listed == "path" else listed:
                candidates.append(params | {"ccp_alpha": alpha})
        sizes = [size_of(self.model(rows, params, 0)) for params in candidates]

        def cv(params, shrinkage, scoring=None):
            return [self.score(*split, params, shrinkage, scoring) for split in splits]

        def choose(shrinkage):
            scores = np.array([cv(params, shrinkage) for params in candidates])
            means, order = scores.mean(axis=1).round(10), range(len(candidates))
            best = min(order, key=lambda i: (-means[i], sizes[i]))
            band = {"best": 0, "half_se": 0.5, "one_se": 1}[self.spec.selection.rule]
            spread = scores[best].std(ddof=1)
            if band == 0.5:
                root = cv(candidates[0] | {"ccp_alpha": 1e300}, 0)
                spread = min(spread, (scores[best] - root).std(ddof=1))
            floor = means[best] - band * spread / np.sqrt(len(splits)) - 1e-10
            chosen = min(
                (i for i in order if means[i] >= floor), key=lambda i: (sizes[i], -means[i])
            )
            return chosen, means[chosen], floor, means[best]

        strengths, shrinkage = (1 if self.like.classes else 0, 10, 50, 200), self.spec.shrinkage
        of_labels = self.like.classes and self.spec.scoring not in OF_PROBABILITIES
        if shrinkage == "auto" and not of_labels:
            picks = {each: choose(each) for each in strengths}
            if self.like.classes or self.spec.selection.rule == "best":
                shrinkage = max(strengths, key=lambda each: picks[each][3])
            else:
                leaves = {each: sizes[picks[each][0]][0] for each in strengths}
                no_larger = [each for each in strengths if leaves[each] <= leaves[0]]
                shrinkage = max(no_larger, key=lambda each: picks[each][1])
        elif shrinkage == "auto":
            chosen, _, floor, _ = choose(1)
            tree, judge = candidates[chosen], "neg_log_loss"
            in_band = [each for each in strengths if np.mean(cv(tree, each)) >= floor]
            shrinkage = max(in_band, key=lambda each: np.mean(cv(tree, each, judge)).round(10))
        chosen, mean, _, _ = choose(shrinkage)
        return candidates[chosen], shrinkage, sizes[chosen][0], mean


def size_of(model):
    """Leaves, then depth."""
    depth = [0] * len(model.nodes.left)
    for node, left in enumerate(model.nodes.left):
        if left is not None:
            depth[left] = depth[left + 1] = depth[node] + 1
    return model.nodes.left.count(None), max(depth)

"""What is being predicted. The two tasks have the same methods, so callers need not ask which."""

from prunery.spec import TaskName
from prunery.tasks.classification import Classification
from prunery.tasks.regression import Regression

Task = Classification | Regression

TASKS: dict[TaskName | None, type[Task]] = {
    "classification": Classification,
    "regression": Regression,
}

"""Prunery tunes decision trees honestly and fast. Each name is imported when it is first used."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from prunery.client.connection import Denied as Denied
    from prunery.client.connection import Unreachable as Unreachable
    from prunery.client.handles import Model as Model
    from prunery.client.handles import Run as Run
    from prunery.client.workflow import Client as Client
    from prunery.client.workflow import RunFailed as RunFailed
    from prunery.errors import Busy as Busy
    from prunery.errors import Conflict as Conflict
    from prunery.errors import InvalidInput as InvalidInput
    from prunery.errors import NotFound as NotFound
    from prunery.errors import PruneryError as PruneryError
    from prunery.errors import TooLarge as TooLarge
    from prunery.estimators.loaded import LoadedModel as LoadedModel
    from prunery.estimators.loaded import load as load
    from prunery.estimators.trees import PruneryClassifier as PruneryClassifier
    from prunery.estimators.trees import PruneryRegressor as PruneryRegressor

_NAMES = {
    "client.connection": ["Denied", "Unreachable"],
    "client.handles": ["Model", "Run"],
    "client.workflow": ["Client", "RunFailed"],
    "errors": ["Busy", "Conflict", "InvalidInput", "NotFound", "PruneryError", "TooLarge"],
    "estimators.loaded": ["LoadedModel", "load"],
    "estimators.trees": ["PruneryClassifier", "PruneryRegressor"],
}
_MODULES = {name: module for module, names in _NAMES.items() for name in names}


def __dir__() -> list[str]:
    return sorted(_MODULES)


if not TYPE_CHECKING:
    __all__ = __dir__()

    def __getattr__(name: str) -> Any:
        if name not in _MODULES:
            raise AttributeError(f"module 'prunery' has no attribute {name!r}")
        globals()[name] = value = getattr(import_module(f"prunery.{_MODULES[name]}"), name)
        return value

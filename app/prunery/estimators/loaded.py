"""A frozen model that predicts frames: `prunery.load`."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, get_args

import numpy as np
import polars as pl
from numpy.typing import NDArray
from pydantic import ValidationError

from prunery.advice import advised
from prunery.arrays import Floats, Ints
from prunery.errors import InvalidInput
from prunery.estimators.inputs import FrameReader
from prunery.frames import Frame
from prunery.model.frozen import FrozenModel
from prunery.model.predictor import Predictor

Read = Mapping[str, Any] | None


class InvalidValue(InvalidInput, ValueError):
    """Also a ValueError, which is what scikit-learn's tools expect of bad input."""


@contextmanager
def refusing_as_python() -> Iterator[None]:
    try:
        yield
    except InvalidInput as error:
        raise advised(InvalidValue(str(error), *error.remedies)) from None


def load(source: str | os.PathLike[str] | bytes) -> "LoadedModel":
    """The model of a `json` export, given as its path or its bytes. No code in it is run."""
    content = source if isinstance(source, bytes) else Path(source).expanduser().read_bytes()
    try:
        return LoadedModel.model_validate_json(content)
    except ValidationError as error:
        fault = error.errors()[0]
        place = ".".join(map(str, fault["loc"])) or "the file"
        raise InvalidValue(
            f"This is not a model that this version of Prunery can load ({place}: {fault['msg']}). "
            "Export it in the format `json`."
        ) from None


class LoadedModel(FrozenModel):
    """Columns go by name, and only the `required` need be there. An array's go by position."""

    @classmethod
    def of(cls, model: FrozenModel) -> "LoadedModel":
        return cls.model_construct(**dict(model))

    def __repr__(self) -> str:
        return f"<LoadedModel of {self.target.name!r}, leaves: {self.nodes.left.count(None)}>"

    __str__ = __repr__

    def __reduce__(self) -> tuple[Any, ...]:
        return load, (self.export(),)

    def _repr_html_(self) -> str:
        from prunery.notebook.display import tree_html

        return tree_html(self)

    def predict(self, frame: Frame, read: Read = None) -> NDArray[Any]:
        """Each row's label or number."""
        return self._answers.take(self.apply(frame, read))

    def predict_proba(self, frame: Frame, read: Read = None) -> Floats:
        """Each row's probabilities, in the order of `classes`."""
        if self.classes is None:
            raise InvalidValue("A regression tree has no probabilities. Use predict.")
        return self.predictor.values.take(self.apply(frame, read), axis=0)

    def apply(self, frame: Frame, read: Read = None) -> Ints:
        """Each row's leaf, by the number that `leaf_table` and the exports give it."""
        with refusing_as_python():
            return np.concatenate(list(map(self.predictor.route, self._reader.blocks(frame, read))))

    def contributions(self, frame: Frame, read: Read = None) -> pl.DataFrame:
        """Each row's `base_value`, and the Shapley share of each required column on top of it."""
        return self.contributions_of(self._reader.blocks(frame, read))

    def contributions_of(self, blocks: Iterator[Floats]) -> pl.DataFrame:
        from prunery.model.contributions import Explainer
        from prunery.notebook.tables import contribution_frame

        with refusing_as_python():
            parts = list(map(Explainer(self.predictor).of_encoded, blocks))
        return pl.concat(contribution_frame(base, shares.to_dict()) for base, shares in parts)

    def leaf_table(self) -> pl.DataFrame:
        """Each leaf's rule, what its training rows showed, and what it serves."""
        from prunery.model.leaves import leaf_table
        from prunery.notebook.tables import leaf_frame

        return leaf_frame(leaf_table(self), self.classes)

    def rules(self) -> str:
        return self.export("rules").decode()

    def export(self, format: str = "json", dialect: str = "sqlite") -> bytes:
        """The model in any of the service's export formats."""
        from prunery.exports.formats import FORMATS, export
        from prunery.exports.sql import Dialect

        for given, known in (format, FORMATS), (dialect, get_args(Dialect)):
            if given not in known:
                raise InvalidValue(f"{given!r} is not one of {', '.join(known)}.")
        return export(self, format, dialect)  # type: ignore[arg-type]

    def save(
        self, path: str | os.PathLike[str], format: str = "json", dialect: str = "sqlite"
    ) -> None:
        """Write an export. `prunery.load` reads the default format."""
        Path(path).write_bytes(self.export(format, dialect))

    @cached_property
    def predictor(self) -> Predictor:
        return Predictor(self)

    @cached_property
    def _reader(self) -> FrameReader:
        return FrameReader(self, [feature.name for feature in self.features])

    @cached_property
    def _answers(self) -> NDArray[Any]:
        """By node."""
        if self.classes is None:
            return self.predictor.values[:, 0]
        return np.array(self.classes)[self.predictor.labels]

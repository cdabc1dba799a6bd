"""The options that override each guess made in reading a file."""

import io
import re
from collections.abc import Collection, Iterable
from typing import Annotated, Literal, cast, get_args

from pydantic import BaseModel, ConfigDict, field_validator

from prunery.errors import InvalidInput
from prunery.spec import doc
from prunery.tables.table import ColumnType
from prunery.text import no_such_column, quoted

Quoting = Literal["double", "backslash", "none"]

_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_NOT_FOR_FILES = re.compile("idna|punycode|escape|undefined", re.IGNORECASE)
_DATE_FORMAT = re.compile(r"(?:[^%\0]|%[YymdbBaAHIMSpzsj]|%\.f)+")


class ReadOptions(BaseModel):
    model_config = ConfigDict(frozen=True)

    delimiter: Annotated[
        str | None,
        doc("What separates fields: one character, `tab` or `space`. Detected if left out.", ";"),
    ] = None
    quoting: Annotated[
        Quoting | None,
        doc(
            'How a quoted cell holds a quote: `double` for "", `backslash` for \\". With `none`, '
            "quotes are only text. Detected if left out.",
            "double",
        ),
    ] = None
    encoding: Annotated[
        str | None,
        doc("The text's encoding. Unicode and Windows code pages are detected.", "utf-8"),
    ] = None
    decimal: Annotated[
        Literal[".", ","] | None,
        doc("The decimal mark of numbers written as text. Detected if left out.", "."),
    ] = None
    date_format: Annotated[
        str | None,
        doc("How dates are written, in strftime codes.", "%d/%m/%Y", max_length=64),
    ] = None
    member: Annotated[
        str | None,
        doc("The file to read, of several in a zip or tar archive.", "train.csv"),
    ] = None
    sheet: Annotated[
        str | None,
        doc("A workbook's sheet, by name or by position from 1.", "Sheet1"),
    ] = None
    header_row: Annotated[
        int | None,
        doc("The line or sheet row that names the columns, from 1; 0 if none does.", 1, ge=0),
    ] = None
    first_row: Annotated[
        int | None,
        doc("The line or sheet row on which the data starts. Detected if left out.", 2, ge=1),
    ] = None
    last_row: Annotated[
        int | None,
        doc("The one on which it ends. No row up to it is taken for a total or note.", 500, ge=1),
    ] = None
    types: Annotated[
        list[str],
        doc(
            "`COLUMN:TYPE`, repeatable, with `number`, `category`, `boolean`, `datetime`, `time` "
            "or `duration`. Cells that do not fit the type become missing. Prediction uses the "
            "model's types.",
            ["zip:category"],
        ),
    ] = []
    missing: Annotated[
        list[str],
        doc(
            "`COLUMN:TEXT`, or `TEXT` for all columns, repeatable: what means a missing value. "
            "In category columns it replaces the usual spellings, so `COLUMN:` leaves only blanks.",
            ["-999"],
        ),
    ] = []
    keep_case: Annotated[
        list[str],
        doc("Columns, repeatable, whose labels stay apart if they differ by case.", ["grade"]),
    ] = []
    ragged_rows: Annotated[
        Literal["refuse", "skip", "pad"] | None,
        doc(
            "What to do with rows that have more or fewer fields than the header. "
            "`pad` fills short rows with missing values. If left out, rows that seem to lack only "
            "empty cells at their end are padded, and others refused.",
            "refuse",
        ),
    ] = None
    rename_duplicates: Annotated[
        bool | None,
        doc(
            "Whether to number repeated column names (`x`, `x_2`) or refuse them. If left out they "
            "are numbered, unless a model needs one that was not repeated in training.",
            True,
        ),
    ] = None

    @field_validator("delimiter")
    @classmethod
    def _one_character(cls, given: str | None) -> str | None:
        mark = given and _DELIMITER_NAMES.get(given, given)
        if mark is not None and (len(mark) != 1 or not mark.isascii() or mark in '"\r\n\0'):
            raise ValueError("give one ASCII character other than a quote, or `tab` or `space`")
        return mark

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str | None) -> str | None:
        try:
            if name is not None and _NOT_FOR_FILES.search(name):
                raise LookupError(name)
            io.TextIOWrapper(io.BytesIO(), "utf-8" if name is None else name)
        except (LookupError, ValueError):
            raise ValueError("give a text encoding such as utf-8, utf-16 or cp1251") from None
        return name

    @field_validator("date_format")
    @classmethod
    def _known_codes(cls, codes: str | None) -> str | None:
        if codes is not None and not ("%" in codes and _DATE_FORMAT.fullmatch(codes)):
            raise ValueError(
                "write it like %d/%m/%Y, from %Y %y %m %d %b %B %a %A %j %H %I %M %S %.f %p %z %s"
            )
        return codes

    @field_validator("types")
    @classmethod
    def _known_types(cls, pairs: list[str]) -> list[str]:
        for pair in pairs:
            if ":" not in pair or pair.rpartition(":")[2] not in get_args(ColumnType):
                kinds = ", ".join(get_args(ColumnType))
                raise ValueError(f"write {quoted(pair)} as COLUMN:TYPE, with one of {kinds}")
        return pairs

    def given_types(self) -> dict[str, ColumnType]:
        pairs = (pair.rpartition(":") for pair in self.types)
        return {name: cast(ColumnType, kind) for name, _, kind in pairs}

    def given_missing(self, names: Collection[str]) -> dict[str, list[str]]:
        """The spellings given for each column that has any. Either side may hold colons."""
        given: dict[str, list[str]] = {}
        for entry in self.missing:
            owners: Iterable[str] = names
            if ":" in entry:
                fits = [name for name in names if entry.startswith(f"{name}:")]
                if not fits:
                    raise InvalidInput(no_such_column("missing", entry.partition(":")[0], names))
                owners = [owner := max(fits, key=len)]
                entry = entry[len(owner) + 1 :]
            for name in owners:
                given.setdefault(name, []).append(entry.strip())
        return given

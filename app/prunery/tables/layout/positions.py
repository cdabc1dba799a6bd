"""Lining up a file that has no header with the one that a model was trained on."""

from collections.abc import Sequence

from prunery.errors import InvalidInput
from prunery.tables.cells import Cells
from prunery.tables.layout.margins import is_blank
from prunery.tables.table import Column
from prunery.text import counted


def number_as_trained(cells: Cells, trained: Sequence[Column]) -> None:
    """Rename the columns by their positions in training, which had the target `trained[0]` too."""
    columns, target = list(cells.columns.values()), trained[0].position
    filled = len(columns)
    while filled and is_blank(columns[filled - 1]):  # perhaps only a trailing delimiter
        filled -= 1
    # A model that does not record the width shows only the least that it can have been.
    least = max(column.position for column in trained)
    width = trained[0].file_width or max(least, len(columns))
    fits = [each for each in (width, width - 1) if filled <= each <= len(columns)]
    header = "Add a header that names the columns, from column_1 on."
    if not fits:
        raise InvalidInput(
            f"The file has no header and {counted(len(columns), 'column')}, but the model's "
            f"training file had {width:,}, or {width - 1:,} without its target. {header}"
        )
    if len(fits) > 1 and target < width and trained[0].file_width:
        raise InvalidInput(
            "The file has no header, and its last column is empty, so it may or may not have the "
            f"target as column {target:,}. {header}"
        )
    positions = [i for i in range(1, width + 1) if i != target or fits[0] == width]
    cells.columns = {f"column_{i}": column for i, column in zip(positions, columns, strict=False)}

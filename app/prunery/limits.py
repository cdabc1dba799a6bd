"""The stated limits on input. Each is a setting: `max_rows` is `PRUNERY_MAX_ROWS`."""

from pydantic import BaseModel, PositiveInt

GIB = 2**30


class Limits(BaseModel):
    max_body_bytes: PositiveInt = 2 * GIB
    """A request body, and its unpacked size."""
    max_rows: PositiveInt = 20_000_000
    max_columns: PositiveInt = 10_000
    max_cells: PositiveInt = 500_000_000
    """Rows × columns of one table."""
    max_read_memory_bytes: PositiveInt = 8 * GIB
    """The memory that reading one file may take."""
    max_read_seconds: PositiveInt = 600
    max_json_depth: PositiveInt = 32
    max_classes: PositiveInt = 1_000
    max_grid_size: PositiveInt = 10_000
    """Combinations in one grid, counting each listed alpha."""
    max_run_memory_bytes: PositiveInt = 16 * GIB
    """The estimated memory that one worker needs for a run."""

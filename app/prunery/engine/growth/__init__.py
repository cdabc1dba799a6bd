"""Growing one tree. `columns` explains how the data is laid out."""

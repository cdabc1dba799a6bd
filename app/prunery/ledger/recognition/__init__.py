"""Whether two tables hold some of the same rows."""

"""Trees in the caller's own process, with no server, store or files."""

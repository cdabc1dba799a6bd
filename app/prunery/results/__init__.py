"""The shapes of results, shared by tuning, storage, the API and the report."""

"""The Python client, of a running service or of the local store."""

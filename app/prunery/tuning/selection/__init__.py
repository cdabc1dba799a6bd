"""Choosing among cross-validated candidates."""

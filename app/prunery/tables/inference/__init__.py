"""Giving each column a type."""

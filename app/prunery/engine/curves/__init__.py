"""Scores of every subtree in a schedule at once."""

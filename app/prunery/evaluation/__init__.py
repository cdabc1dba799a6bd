"""Scores on held-out rows, their intervals, and what they mean."""

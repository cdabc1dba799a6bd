"""Shaping a tree by hand. Its splits are the user's choice; its values are never typed in."""

"""Smaller trees from a grown one: early stopping, and the cost-complexity path."""

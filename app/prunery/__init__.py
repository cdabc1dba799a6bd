"""Prunery: decision trees, tuned honestly and fast."""

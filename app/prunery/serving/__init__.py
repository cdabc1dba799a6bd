"""Predicting for callers: loaded models, their inputs and their replies."""

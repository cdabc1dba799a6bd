"""Exact CART in Numba: arrays in, arrays out."""

"""Rows that are not independent: of one subject, copied, or in time order. No label is read."""

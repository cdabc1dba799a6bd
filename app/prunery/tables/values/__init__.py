"""How numbers, dates, labels and gaps are written."""

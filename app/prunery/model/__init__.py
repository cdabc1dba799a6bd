"""The frozen model: its format, its rules and prediction."""

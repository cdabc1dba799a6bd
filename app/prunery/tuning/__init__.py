"""The tuning method: a table and a spec in, a frozen model and its evidence out."""

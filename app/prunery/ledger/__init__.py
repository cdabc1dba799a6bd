"""The ledger of looks at test rows: which rows are fresh, and what a model may be scored on."""

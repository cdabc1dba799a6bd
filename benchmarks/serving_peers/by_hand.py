"""The endpoint that a careful person writes: no pandas, no thread, one pass of the tree."""

import numpy as np
from fastapi import FastAPI
from pydantic import BaseModel

from benchmarks.serving_peers import COLUMNS, fitted_tree

app, tree = FastAPI(), fitted_tree()


class Rows(BaseModel):
    rows: list[dict[str, float]]


@app.post("/predict")
async def predict(body: Rows):
    shares = tree.predict_proba(np.array([[row[name] for name in COLUMNS] for row in body.rows]))
    labels = tree.classes_[shares.argmax(axis=1)]
    return {"predictions": labels.tolist(), "probabilities": shares.tolist()}

"""Sample tables, and the API calls that most tests begin with."""

import numpy as np
import polars as pl


def churn(seed, rows=400):
    """Customers, of whom the new and monthly tend to leave. Seeds give unrelated tables."""
    rng = np.random.default_rng(seed)
    tenure = rng.integers(0, 72, rows)
    contract = rng.choice(["monthly", "one year", "two year"], rows)
    leaves = ((tenure < 30) & (contract != "two year")) ^ (rng.random(rows) < 0.1)
    return pl.DataFrame(
        {
            "tenure": tenure,
            "contract": contract,
            "charges": rng.uniform(20, 120, rows).round(2),
            "churn": np.where(leaves, "Yes", "No"),
        }
    )


def ok(response):
    """The JSON of a reply that must be a success."""
    assert response.is_success, response.text
    return response.json()


def refused(response, status):
    """The detail of a reply that must be a problem with this status."""
    assert response.status_code == status, response.text
    assert response.headers["content-type"] == "application/problem+json"
    return response.json()["detail"]


def upload(client, table, **options):
    """The id of a frame, or of a file's bytes or text, once uploaded."""
    content = table.write_csv() if isinstance(table, pl.DataFrame) else table
    return ok(client.post("/v1/datasets", content=content, params=options))["id"]


def tune(client, dataset_id, target, **spec):
    """A run that has succeeded."""
    spec |= {"dataset_id": dataset_id, "target": target}
    run = ok(client.post("/v1/runs", json=spec, params={"wait": 170}))
    assert run["status"] == "succeeded", run
    return run

"""What reasons and drift cost, and whether drift is seen where it is and only there.

Run it with `python -m benchmarks.monitoring [FILE:TARGET ...]`; it needs wrk and the shap package.
"""

import argparse
import json
from functools import partial
from timeit import repeat

import polars as pl
from sklearn.tree import DecisionTreeClassifier

from benchmarks import serving_peers as peers
from benchmarks.service import Service, running_service
from benchmarks.serving import KEY, as_rows, tuned_model, wrk
from benchmarks.tables import FILE_HELP, Sample, from_file
from prunery import Client
from prunery.limits import Limits
from prunery.model.contributions import Explainer
from prunery.model.frozen import FrozenModel
from prunery.model.predictor import Predictor
from prunery.serving.served import ServedModel
from prunery.serving.traffic import FLUSH_SECONDS, Traffic

UNTESTED = {"test": {"fraction": 0}, "cv": {"nested": False, "group": None, "time": None}}


def contributions(client: Client) -> None:
    import shap

    (values, labels), rows = peers.sample(20_000), peers.sample(1000, seed=1)[0]
    table = pl.DataFrame(values, peers.COLUMNS).with_columns(y=labels)
    print(f"{'contributions for 1,000 rows, ms':<36}{'Prunery':>9}{'shap':>9}{'ratio':>8}")
    for leaves in (8, 63, 1000):
        grid = {"max_leaf_nodes": [leaves], "ccp_alpha": [0]}
        model = client.tune(table, target="y", grid=grid, **UNTESTED).model
        ours = Explainer(Predictor(FrozenModel.model_validate_json(model.export())))
        theirs = shap.TreeExplainer(
            DecisionTreeClassifier(max_leaf_nodes=leaves).fit(values, labels)
        )
        works = (
            partial(ours.contributions, pl.DataFrame(rows, peers.COLUMNS)),
            partial(theirs.shap_values, rows, check_additivity=False),
        )
        a, b = (1e3 * min(repeat(work, number=1, repeat=5)) for work in works)
        print(f"{f'{model.leaves:,} leaves':<36}{a:>9.1f}{b:>9.1f}{b / a:>7.1f}×")


def counting(service: Service) -> None:
    """The counting and storing of a busy second's requests, as a share of that second."""
    model_id, body = tuned_model(service.client), as_rows(peers.sample(1)[0])
    per_second = wrk(f"{service.url}/v1/models/{model_id}/predict", body, 3).per_second
    export = service.client.get(f"/v1/models/{model_id}/export").content
    served = ServedModel(model_id, FrozenModel.model_validate_json(export))
    values = served.plain.rows(json.dumps(body).encode())
    answers = [served.predict(values, Limits()) for _ in range(int(per_second * FLUSH_SECONDS))]
    with service.database() as database:
        traffic = Traffic(database)

        def count_and_store() -> None:
            for answer in answers:
                traffic.count(model_id, answer)
            traffic.store()

        share = min(repeat(count_and_store, number=1, repeat=5)) / FLUSH_SECONDS
    print(f"\ncounting takes {share:.1%} of the time, at {per_second:,.0f} requests a second")


def drift(client: Client, sample: Sample) -> None:
    """The changes are to the tree's most important number column."""
    table, target = sample.frame.sample(fraction=1, shuffle=True, seed=0), sample.target
    new, old = table.head(table.height // 4), table.slice(table.height // 4)
    model = client.tune(old, target=target, **UNTESTED).model
    numbers = {feature.name for feature in model.features if feature.type == "number"}
    column = pl.col(name := next(each for each in model.feature_importances if each in numbers))
    cells = []
    for each in (new, new.with_columns(column * 1000), new.top_k(new.height // 2, by=column)):
        found = model.monitor(each.drop(target))
        named = "" if found.split is None else "named" if found.split.column == name else "other"
        cells.append(f"{'too few' if found.psi is None else f'{found.psi:.3f}':>12} {named:<5}")
    print(f"{sample.name:<28}{model.leaves:>7,}{''.join(cells)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", help=FILE_HELP)
    parser.add_argument("--only", choices=["contributions", "counting", "drift"])
    options = parser.parse_args()
    with running_service(api_keys=KEY) as service, Client(service.url, KEY) as client:
        if options.only in (None, "contributions"):
            contributions(client)
        if options.only in (None, "counting"):
            counting(service)
        if options.only in (None, "drift") and options.tables:
            titles = "".join(
                f"{title:>12}      " for title in ("random", "unit × 1000", "top half")
            )
            print(f"\n{'PSI':<28}{'leaves':>7}{titles}")
            for table in options.tables:
                drift(client, from_file(table))


if __name__ == "__main__":
    main()

"""Putting a ready-made model into a running service, and asking it for predictions."""

from contextlib import closing

import msgspec

from prunery.settings import Settings
from prunery.storage import models
from prunery.storage.database import Database
from prunery.storage.schema import Model
from tests.support.calls import ok


def add(database, frozen):
    """The id of a model stored without a run."""
    with database.writing() as session:
        return models.add(session, frozen, Model(run_id="run_0", dataset_id="ds_0")).id


def store(service, frozen):
    url = service.env.get("PRUNERY_DATABASE_URL")
    settings = Settings(data_dir=service.env["PRUNERY_DATA_DIR"], database_url=url)
    with closing(Database(settings)) as database:
        return add(database, frozen)


def send(client, ref, rows, headers=None, **params):
    body = msgspec.json.encode({"rows": rows})
    return client.post(f"/v1/models/{ref}/predict", content=body, params=params, headers=headers)


def predict(client, ref, rows, **params):
    return ok(send(client, ref, rows, **params))

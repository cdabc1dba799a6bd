"""A client that openapi-python-client generates does the whole job."""

import importlib
import io
import subprocess

from tests.support.calls import churn
from tests.support.servers import program


def test_it_uploads_tunes_retrains_and_predicts(sqlite_service, tmp_path, monkeypatch):
    (tmp_path / "openapi.json").write_bytes(sqlite_service.client.get("/openapi.json").content)
    (tmp_path / "config.yml").write_text("post_hooks: []")
    options = ["--path=openapi.json", "--config=config.yml", "--meta=none", "--fail-on-warning"]
    generate = [program("openapi-python-client"), "generate", *options, "--output-path=generated"]
    subprocess.run(generate, cwd=tmp_path, check=True)
    monkeypatch.syspath_prepend(tmp_path)
    package, models, types = (
        importlib.import_module(f"generated{part}") for part in ("", ".models", ".types")
    )

    with package.Client(sqlite_service.url, httpx_args={"trust_env": False}) as client:

        def call(operation, *path, **arguments):
            module = importlib.import_module(f"generated.api.{operation}")
            return module.sync(*path, client=client, **arguments)

        def upload(seed):
            file = types.File(io.BytesIO(churn(seed, 120).write_csv().encode()), "churn.csv")
            return call("datasets.upload_dataset", body=models.UploadDatasetFilesBody(file=file)).id

        spec = models.RunSpec(dataset_id=upload(7130), target="churn", seed=7, shrinkage=2.5)
        first = call("runs.start_run", body=spec, wait=170)
        again = models.RunSpec(from_run=first.id, dataset_id=upload(7131))
        second = call("runs.start_run", body=again, wait=170)
        assert (second.status, second.spec.seed, second.spec.shrinkage) == ("succeeded", 7, 2.5)
        assert call("models.get_model", second.model_id).classes == ["No", "Yes"]
        rows = models.PredictJsonBody.from_dict({"rows": churn(7132, 3).to_dicts()})
        assert len(call("models.predict", second.model_id, body=rows).predictions) == 3
        assert call("runs.get_run", "run_1").status == 404

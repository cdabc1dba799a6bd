"""Numbers at the ends of floating point give a refusal or a readable run, and break nothing."""

from tests.support.calls import ok, upload
from tests.support.extremes import extreme_case


def test_extreme_numbers_give_a_refusal_or_a_readable_run(sqlite_service):
    client, succeeded = sqlite_service.client, []
    for seed in range(40):
        frame, spec = extreme_case(seed)
        body = spec | {"dataset_id": upload(client, frame), "target": "y"}
        reply = client.post("/v1/runs?wait=170", json=body)
        if reply.status_code != 422:
            assert ok(reply)["status"] == "succeeded", (seed, reply.text)
            succeeded.append(f"/v1/runs/{reply.json()['id']}")
    assert 15 < len(succeeded) < 40
    for run in succeeded:
        for part in ("path", "candidates", "depth-curve"):
            assert all(
                item["cv_score"] is not None for item in ok(client.get(f"{run}/{part}"))["items"]
            )
    for run in succeeded[:4]:
        assert client.get(f"{run}/report").is_success
    for listing in ("runs", "models", "datasets", "ledger"):
        assert ok(client.get(f"/v1/{listing}"))["total"] >= len(succeeded) / 2

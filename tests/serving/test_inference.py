"""The Open Inference Protocol, through Triton's own client and by hand."""

import json
from contextlib import closing
from datetime import datetime

import numpy as np
import pytest
import tritonclient.http as triton
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

from prunery.serving.tensor_replies import InferenceResponse
from tests.support import trees
from tests.support.calls import ok
from tests.support.serving import predict, store
from tests.support.trees import feature, frozen

NUMBERS = frozen([feature(name) for name in "abc"], {0: (2, 0.5, True), 2: (0, 1.5, False)})


@pytest.fixture
def service(sqlite_service):
    return sqlite_service


@pytest.fixture
def server(service):
    with closing(triton.InferenceServerClient(f"127.0.0.1:{service.port}")) as server:
        yield server


@pytest.fixture(scope="module")
def numbers(sqlite_service):
    return store(sqlite_service, NUMBERS)


def tensor(name, values, binary=True):
    given = triton.InferInput(name, list(values.shape), np_to_triton_dtype(values.dtype))
    return given.set_data_from_numpy(values, binary_data=binary)


def test_health_and_metadata(server, numbers):
    assert server.is_server_live()
    assert server.is_server_ready()
    assert server.get_server_metadata()["extensions"] == ["binary_tensor_data"]
    assert server.is_model_ready(numbers)
    assert server.is_model_ready(numbers, model_version=numbers)
    assert not server.is_model_ready(numbers, model_version="2")
    assert not server.is_model_ready("nothing")
    metadata = server.get_model_metadata(numbers)
    assert metadata["inputs"] == [{"name": n, "datatype": "FP64", "shape": [-1]} for n in "ac"]
    assert metadata["outputs"] == [
        {"name": "predictions", "datatype": "BYTES", "shape": [-1]},
        {"name": "probabilities", "datatype": "FP64", "shape": [-1, 2]},
    ]


@pytest.mark.parametrize("binary", [True, False])
@pytest.mark.parametrize("classes", [["nö", "yes"], [3, 5, 7], [False, True], None])
def test_one_tensor_for_each_column(service, server, classes, binary):
    model = trees.random_model(2, classes=classes)
    model_id, rows = store(service, model), trees.probing_rows(model)
    inputs = []
    for column in model.features:
        cells = [row[column.name] for row in rows]
        if column.column.type in ("category", "datetime"):
            texts = [c.isoformat() if isinstance(c, datetime) else c or "" for c in cells]
            inputs.append(tensor(column.name, np.array(texts, object), binary))
        else:
            inputs.append(tensor(column.name, np.array(cells, float).reshape(-1, 1), binary))
    expected = predict(service.client, model_id, rows)
    names = [name for name in ("predictions", "probabilities") if name in expected]
    outputs = [triton.InferRequestedOutput(name, binary_data=binary) for name in names]
    result = server.infer(model_id, inputs, outputs=outputs, request_id="42")
    for name in names:
        found = [v.decode() if isinstance(v, bytes) else v for v in result.as_numpy(name).tolist()]
        assert found == expected[name]
    assert result.get_response()["id"] == "42"
    assert json.loads(result.get_response()["parameters"]["warnings"]) == expected["warnings"]


@pytest.mark.parametrize("binary", [True, False])
@pytest.mark.parametrize(("dtype", "rows"), [("f4", 1), ("i8", 50), ("u1", 0), ("f8", 90_000)])
def test_one_tensor_of_all_features(server, numbers, dtype, rows, binary):
    values = np.random.default_rng(0).integers(0, 3, (rows, 3)).astype(dtype)
    leaves = np.where(values[:, 2] <= 0.5, 1, np.where(values[:, 0] <= 1.5, 3, 4))
    result = server.infer(numbers, [tensor("input-0", values, binary)])
    expected = np.array(NUMBERS.nodes.value)[leaves]
    np.testing.assert_array_equal(result.as_numpy("probabilities"), expected)


def test_booleans(service, server):
    model = frozen([feature("member", "boolean")], {0: (0, 0.5, False)}, classes=None)
    result = server.infer(store(service, model), [tensor("member", np.array([True, False]))])
    assert result.as_numpy("predictions").tolist() == model.nodes.value[2] + model.nodes.value[1]


@pytest.mark.parametrize(
    "data", [[2, 0, 1, 0, 0, 0], [[2, 0, 1], [0, 0, 0]], [["2", "x", 1], [0, None, None]]]
)
def test_data_may_be_flat_or_nested(client, numbers, data):
    body = {"inputs": [{"name": "x", "shape": [2, 3], "datatype": "FP64", "data": data}]}
    reply = ok(client.post(f"/v2/models/{numbers}/infer", json=body))
    assert reply == ok(client.post(f"/v2/models/{numbers}/versions/{numbers}/infer", json=body))
    parsed = InferenceResponse.model_validate(reply)
    assert (parsed.model_name, parsed.model_version) == (numbers, numbers)
    assert parsed.outputs[1].data == NUMBERS.nodes.value[4] + NUMBERS.nodes.value[1]


def given(name="x", shape=(1, 3), data=(1, 2, 3), **more):
    return {"name": name, "shape": shape, "datatype": "FP64", "data": data} | more


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ([], "not an inference request"),
        ({"inputs": []}, "inputs"),
        ({"inputs": [given(datatype="FP128")]}, "FP128"),
        ({"inputs": [given(data=None)]}, '"data"'),
        ({"inputs": [given(data=[1, 2])]}, "has 2 values"),
        ({"inputs": [given(shape=[1, 2], data=[1, 2])]}, "[rows, 3]"),
        ({"inputs": [given(shape=[2, 3], data=[[1, 2], [3, 4, 5, 6]])]}, "do not all fit"),
        ({"inputs": [given(data=["one", 2, 3])]}, '"one"'),
        ({"inputs": [given(data=[{}, 2, 3])]}, '"a"'),
        ({"inputs": [given("a", [1], [1])]}, 'no input for "c"'),
        ({"inputs": [given("a", [1], [1])] * 2}, 'named "a"'),
        ({"inputs": [given("a", [1], [1]), given("c", [3])]}, '"c" has the shape [3]'),
        ({"inputs": [given(parameters={"binary_data_size": 24})]}, "has 0 values"),
        ({"inputs": [given()], "outputs": [{"name": "label"}]}, '"predictions"'),
    ],
)
def test_a_bad_request_names_its_fault(client, numbers, body, words):
    response = client.post(f"/v2/models/{numbers}/infer", json=body)
    assert response.status_code == 422
    assert words in response.json()["error"]


def test_the_client_can_read_errors(server, numbers):
    with pytest.raises(InferenceServerException, match='"a"'):
        server.infer(numbers, [tensor("x", np.array([[np.inf, 0, 0]]))])
    with pytest.raises(InferenceServerException, match="no model or alias"):
        server.get_model_metadata("nothing")


@pytest.mark.parametrize("packing", ["gzip", "deflate"])
def test_a_client_may_pack_its_request(server, numbers, packing):
    inputs = [tensor("x", np.arange(6.0).reshape(2, 3))]
    plain = server.infer(numbers, inputs).as_numpy("predictions")
    packed = server.infer(numbers, inputs, request_compression_algorithm=packing)
    assert packed.as_numpy("predictions").tolist() == plain.tolist()

"""The tree as a zipped MLflow model folder, whose only code is the Python export."""

import hashlib
import io
import json
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from prunery.exports.columns import answer_type
from prunery.exports.python import python_module
from prunery.model.frozen import FrozenModel

_LOADER = '''

class _Model:
    """What MLflow calls, with a DataFrame that has passed the signature."""

    def predict(self, frame, params=None):
        import numpy

        method = (params or {}).get("predict_method", "predict")
        if method == "predict_proba" and CLASSES:
            return numpy.array(_answer(frame, lambda node: LEAVES[node][1]))
        if method not in ("predict", "leaf"):
            raise ValueError(f"This model has no predict_method {method!r}")
        return numpy.array(predict(frame) if method == "predict" else leaf(frame))


def _load_pyfunc(_folder):
    return _Model()
'''
_PYTHON = "3.11"
_REQUIREMENTS = ["mlflow>=2.19", "numpy", "pandas"]


def mlflow_archive(model: FrozenModel) -> bytes:
    """The folder's files, at the top of the archive. The same model gives the same bytes."""
    source = python_module(model) + _LOADER
    # MLflow imports the module by name, so two models in one process need two names.
    module = f"prunery_tree_{hashlib.sha256(source.encode()).hexdigest()[:16]}"
    files = {
        "MLmodel": _yaml(_description(model, module)),
        f"code/{module}.py": source,
        "requirements.txt": "".join(f"{line}\n" for line in _REQUIREMENTS),
        "python_env.yaml": _yaml(
            {
                "python": _PYTHON,
                "build_dependencies": ["pip"],
                "dependencies": ["-r requirements.txt"],
            }
        ),
        "conda.yaml": _yaml(
            {
                "name": "prunery-tree",
                "channels": ["conda-forge"],
                "dependencies": [f"python={_PYTHON}", "pip", {"pip": _REQUIREMENTS}],
            }
        ),
    }
    archive = io.BytesIO()
    with ZipFile(archive, "w") as folder:
        for name, text in files.items():
            entry = ZipInfo(name)
            entry.external_attr = 0o644 << 16
            folder.writestr(entry, text, ZIP_DEFLATED)
    return archive.getvalue()


def _description(model: FrozenModel, module: str) -> dict[str, Any]:
    # MLflow's own types would refuse ordinary frames: int64 for a double, or a categorical for a
    # string. So the signature names the columns, and the module checks their values.
    # A tree with no split still needs one input, to know how many rows there are.
    inputs = [
        {"name": feature.name, "type": "any", "required": True}
        for feature in model.required or model.features[:1]
    ]
    answer = answer_type(model)
    method = {"name": "predict_method", "type": "string", "default": "predict", "shape": None}
    signature = {
        "inputs": inputs,
        "outputs": [{"type": "long" if answer == "integer" else answer, "required": True}],
        "params": [method],
    }
    return {
        "flavors": {
            "python_function": {
                "loader_module": module,
                "code": "code",
                "python_version": _PYTHON,
                "env": {"conda": "conda.yaml", "virtualenv": "python_env.yaml"},
            }
        },
        "signature": {part: json.dumps(fields) for part, fields in signature.items()},
    }


def _yaml(data: dict[str, Any]) -> str:
    return json.dumps(data, indent=2) + "\n"  # JSON is YAML.

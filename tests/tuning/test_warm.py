"""What importing and warming up do, each seen in a fresh process."""

import subprocess
import sys


def printed(code):
    return subprocess.check_output([sys.executable, "-c", code], text=True).split()


def test_warming_up_loads_every_kernel():
    kernels = printed("""
import importlib, pkgutil
import prunery.engine
from prunery.tuning.warm import warm
warm(lambda notice: None)
for module in pkgutil.walk_packages(prunery.engine.__path__, "prunery.engine."):
    for name, value in vars(importlib.import_module(module.name)).items():
        if getattr(value, "targetoptions", {}).get("nogil"):
            print(name if not value.signatures else "ready")
""")
    assert set(kernels) == {"ready"}


def test_importing_changes_no_setting_of_numba_or_warnings():
    assert printed("""
import warnings, numba, polars, scipy.special, sklearn.metrics, sklearn.model_selection
before = dict(vars(numba.config)), list(warnings.filters)
import prunery.tuning.run
print(before == (vars(numba.config), warnings.filters))
""") == ["True"]


def test_specs_and_metrics_import_nothing_heavy():
    code = "import sys, prunery.spec; print(*{'numba', 'sklearn', 'polars'} & set(sys.modules))"
    assert printed(code) == []

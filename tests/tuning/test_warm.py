"""What importing and warming up do, each seen in a fresh process."""

import os
import shutil
import subprocess
import sys

from prunery.engine.jit import CACHE_FOLDER


def printed(code, **variables):
    env = os.environ | variables
    return subprocess.check_output([sys.executable, "-c", code], text=True, env=env).split()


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


UNTIL_COMPILING = """
import os
from prunery.tuning.warm import warm
warm(lambda notice: (print(notice, flush=True), os._exit(0)))
"""


def test_compiling_for_another_processor_is_announced(tmp_path):
    shutil.copytree(CACHE_FOLDER, tmp_path / CACHE_FOLDER.name)
    elsewhere = {"NUMBA_CACHE_DIR": str(tmp_path), "NUMBA_CPU_NAME": "generic"}
    assert printed(UNTIL_COMPILING, **elsewhere)[0] == "Compiling"


def test_with_no_writable_cache_it_compiles_and_names_the_setting(tmp_path):
    nowhere = {"NUMBA_CACHE_DIR": f"{os.devnull}/cache", "TMPDIR": str(tmp_path)}
    assert "NUMBA_CACHE_DIR:" in printed(UNTIL_COMPILING, **nowhere)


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

"""The manual's three jobs, as written."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[2] / "docs"


def test_the_page_works_as_written(sqlite_service, tmp_path):
    page = (DOCS / "signoff.md").read_text("utf-8")
    shell, python = (
        "".join(re.findall(rf"```{kind}\n(.*?)```", page, re.S)) for kind in ("sh", "python")
    )
    shutil.copytree(DOCS, tmp_path / "docs")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    options = {
        "cwd": tmp_path,
        "text": True,
        "env": os.environ | {"PATH": path, "PRUNERY_URL": sqlite_service.url},
    }

    output = " ".join(subprocess.check_output(["sh", "-ec", shell], **options).split())
    assert 93 < float(re.search(r"with recall of ([\d.]+)%", output)[1]) < 97
    assert "Poisson deviance" in output
    assert "rates per unit of years" in output
    recounted, reported = subprocess.check_output([sys.executable, "-c", python], **options).split()
    assert float(recounted) == pytest.approx(float(reported))

    report = (tmp_path / "loans.html").read_text("utf-8")
    validation = report[report.index('id="validation"') : report.index('id="test"')]
    assert f"{float(reported):.3f} <small>" in validation
    assert "By sex, out of fold" in validation
    assert validation.count("<svg") == 4
    assert "never rises with income" in report

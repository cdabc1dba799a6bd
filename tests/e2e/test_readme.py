import re
import shutil
import subprocess
import sys
from pathlib import Path

from benchmarks.service import environment
from tests.support.servers import program

ROOT = Path(__file__).parents[2]


def test_the_walk_through_works_as_written(deploy, tmp_path):
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "README.md").read_text("utf-8"), re.DOTALL)
    (script,) = (block for block in blocks if "curl" in block)
    script = script.replace("http://127.0.0.1:8000", deploy().serve().url)
    shutil.copytree(ROOT / "docs", tmp_path / "docs")
    program("curl")

    output = subprocess.check_output(["sh", "-ec", script], cwd=tmp_path, text=True)
    assert "petal_" in output
    assert '"predictions":["setosa"]' in output
    assert "<svg" in (tmp_path / "report.html").read_text("utf-8")


def test_the_python_examples_work_as_written(tmp_path):
    shutil.copytree(ROOT / "docs", tmp_path / "docs")
    text = "".join((ROOT / page).read_text("utf-8") for page in ("README.md", "docs/python.md"))
    script = "".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL))
    env = environment(data_dir=tmp_path / "store")
    output = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, env=env)
    assert b"['setosa' 'setosa' 'setosa']" in output
    assert (tmp_path / "tree.json").exists()


def test_links_between_pages_lead_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for name, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text("utf-8")):
            target = page.parent / (name or page.name)
            assert target.exists(), (page, name)
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
                assert anchor in [h.lower().replace(" ", "-") for h in headings], (page, anchor)

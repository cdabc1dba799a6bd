import signal
from contextlib import closing

import pytest

from prunery.processes import Child
from prunery.text import quoted


def test_a_child_answers_from_any_folder_and_is_replaced_if_frozen(tmp_path, monkeypatch):
    (tmp_path / "signal.py").write_text("raise SystemExit")
    monkeypatch.chdir(tmp_path)
    with closing(Child()) as child:
        assert child.call(quoted, "a\nb") == quoted("a\nb")
        frozen = child.process
        frozen.send_signal(signal.SIGSTOP)
        assert child.call(quoted, "a" * 10**6) == quoted("a" * 10**6)
        assert frozen.poll() is not None
        child.process.kill()
        with pytest.raises(MemoryError):
            child.call(quoted, "a")

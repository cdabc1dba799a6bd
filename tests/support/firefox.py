"""Debian's Firefox, over WebDriver BiDi. Playwright drives only its own build."""

import json
import subprocess
from contextlib import contextmanager

from websockets.sync.client import connect

from benchmarks.service import free_port
from tests.support.servers import eventually, program

_QUIET = {
    "browser.region.network.url": "",
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.dns.disabled": True,
    "network.proxy.type": 0,
}


class Tab:
    def __init__(self, socket):
        self._socket = socket
        self._call("session.new", capabilities={})
        self._context = self._call("browsingContext.create", type="tab")["context"]
        size = {"width": 1280, "height": 900}
        self._call("browsingContext.setViewport", context=self._context, viewport=size)

    def goto(self, url):
        self._call("browsingContext.navigate", context=self._context, url=url, wait="complete")

    def evaluate(self, expression):
        """Its value if that is a text, number or boolean; None if it throws."""
        options = {"target": {"context": self._context}, "awaitPromise": True}
        reply = self._call("script.evaluate", expression=expression, userActivation=True, **options)
        return reply.get("result", {}).get("value")

    def click(self, text):
        """Click the link or button with this text, once there is one."""
        found = f"[...document.querySelectorAll('a, button')].find(e => e.innerText == {text!r})"
        eventually(lambda: self.evaluate(f"{found}.click() ?? true"))

    def _call(self, method, **params):
        self._socket.send(json.dumps({"id": 1, "method": method, "params": params}))
        reply = json.loads(self._socket.recv(timeout=120))
        assert reply["type"] == "success", reply
        return reply["result"]


@contextmanager
def firefox(folder):
    """A tab of a new profile in `folder`, which saves its downloads there."""
    path, port, profile = program("firefox-esr"), free_port(), folder / "profile"
    prefs = _QUIET | {"browser.download.folderList": 2, "browser.download.dir": str(folder)}
    profile.mkdir()
    (profile / "user.js").write_text(
        "".join(f"user_pref({json.dumps(k)}, {json.dumps(v)});\n" for k, v in prefs.items())
    )
    options = ["--headless", "--no-remote", "--profile", profile, f"--remote-debugging-port={port}"]
    with subprocess.Popen([path, *options], stderr=subprocess.PIPE, text=True) as process:
        try:
            assert any("BiDi listening" in line for line in process.stderr), "Firefox did not start"
            with connect(f"ws://127.0.0.1:{port}/session", proxy=None) as socket:
                yield Tab(socket)
        finally:
            process.terminate()

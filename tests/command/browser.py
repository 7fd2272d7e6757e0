"""Headless Chromium, driven through the DevTools protocol on a pair of pipes. It can reach no host."""

import fcntl
import json
import os
import select
import signal
import subprocess
from pathlib import Path
from typing import Any

_FLAGS = (
    *("--headless", "--no-sandbox", "--no-first-run", "--hide-scrollbars", "--remote-debugging-pipe"),
    *("--disable-background-networking", "--disable-component-update", "--no-proxy-server"),
    "--host-resolver-rules=MAP * ~NOTFOUND",
)
_PATIENCE_SECONDS = 120


class Browser:
    def __init__(self, profile: Path) -> None:
        self.events: list[Any] = []
        self._unread, self._count, self._session = b"", 0, dict[str, str]()
        (commands, self._commands), (self._replies, replies) = os.pipe(), os.pipe()

        def place_pipes() -> None:
            for number, pipe in enumerate([fcntl.fcntl(each, fcntl.F_DUPFD, 5) for each in (commands, replies)], 3):
                os.dup2(pipe, number)

        self._process = subprocess.Popen(
            ["chromium", *_FLAGS, f"--user-data-dir={profile}"],
            env=os.environ | dict.fromkeys(("DBUS_SESSION_BUS_ADDRESS", "DBUS_SYSTEM_BUS_ADDRESS"), "disabled:"),
            stderr=subprocess.DEVNULL,
            preexec_fn=place_pipes,
            close_fds=False,
            start_new_session=True,
        )
        os.close(commands)
        os.close(replies)
        page = self.send("Target.createTarget", url="about:blank")
        self._session = self.send("Target.attachToTarget", flatten=True, **page)
        for domain in "Page", "Runtime", "Log", "Network":
            self.send(f"{domain}.enable")

    def close(self) -> None:
        os.killpg(self._process.pid, signal.SIGKILL)  # its children too, or they go on writing the profile
        self._process.wait()
        os.close(self._commands)
        os.close(self._replies)

    def _receive(self) -> Any:
        while b"\0" not in self._unread:
            is_ready = select.select([self._replies], [], [], _PATIENCE_SECONDS)[0]
            if not (is_ready and (more := os.read(self._replies, 1 << 20))):
                raise ConnectionError("Chromium does not answer")
            self._unread += more
        text, self._unread = self._unread.split(b"\0", 1)
        message = json.loads(text)
        if "method" in message:
            self.events.append(message)
        if message.get("method") == "Page.javascriptDialogOpening":
            raise AssertionError("the page opened a dialogue")
        return message

    def send(self, method: str, **parameters: Any) -> Any:
        self._count += 1
        command = {"id": self._count, "method": method, "params": parameters, **self._session}
        os.write(self._commands, json.dumps(command).encode() + b"\0")
        while (reply := self._receive()).get("id") != self._count:
            pass
        assert "result" in reply, reply
        return reply["result"]

    def seen(self, method: str) -> list[Any]:
        """The parameters of each such event since the page was opened."""
        return [event["params"] for event in self.events if event["method"] == method]

    def open(self, page: Path, width: int = 1280, height: int = 1600, scheme: str = "light", scale: float = 1) -> None:
        self.send(
            "Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=scale, mobile=False
        )
        self.send("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": scheme}])
        self.events.clear()
        self.send("Page.navigate", url=page.as_uri())
        while not self.seen("Page.loadEventFired"):
            self._receive()

    def value(self, expression: str) -> Any:
        reply = self.send("Runtime.evaluate", expression=expression, returnByValue=True)
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def point(self, selector: str, across: float = 0.5, down: float = 0.5) -> dict[str, float]:
        box = self.value(f"document.querySelector({selector!r}).getBoundingClientRect().toJSON()")
        return {"x": box["x"] + across * box["width"], "y": box["y"] + down * box["height"]}

    def hover(self, at: dict[str, float]) -> None:
        self.send("Input.dispatchMouseEvent", type="mouseMoved", **at)

    def drag(self, start: dict[str, float], end: dict[str, float]) -> None:
        for kind, at in ("mousePressed", start), ("mouseMoved", end), ("mouseReleased", end):
            self.send("Input.dispatchMouseEvent", type=kind, button="left", clickCount=1, **at)

    def click(self, selector: str) -> None:
        self.drag(self.point(selector), self.point(selector))

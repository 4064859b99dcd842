"""Headless Chromium, driven through the DevTools protocol on a pair of pipes."""

import base64
import json
import os
import select
import shutil
import subprocess
import time
from itertools import count

CHROMIUM = shutil.which("chromium-headless-shell") or shutil.which("chromium")
TIMEOUT_S = 120
FLAGS = [
    "--headless",
    "--remote-debugging-pipe",
    "--no-sandbox",  # which root and containers cannot have
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--no-first-run",
    "--no-startup-window",
    "--disable-extensions",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-smooth-scrolling",
    "--host-resolver-rules=MAP * ~NOTFOUND",
]
CTRL, SHIFT = 2, 8


class Browser:
    """One tab. `problems` and `requests` are those of the page that was opened last."""

    def __init__(self, profile, width=1280, height=1000):
        # Chromium reads commands from descriptor 3, and answers on 4.
        command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >&2', "sh", CHROMIUM, *FLAGS]
        self.process = subprocess.Popen(
            [*command, f"--user-data-dir={profile}"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"HOME": str(profile)},
        )
        self.ids, self.unread, self.events, self.session = count(1), b"", [], {}
        tab = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", **tab, flatten=True)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")
        self.resize(width, height)

    def close(self):
        """Chromium exits when its pipe ends."""
        self.process.communicate(timeout=TIMEOUT_S)

    def _receive(self):
        while b"\0" not in self.unread:
            assert select.select([self.process.stdout], [], [], TIMEOUT_S)[0], "Chromium hangs"
            more = os.read(self.process.stdout.fileno(), 1 << 20)
            assert more, "Chromium has exited"
            self.unread += more
        text, self.unread = self.unread.split(b"\0", 1)
        message = json.loads(text)
        self.events += [message] if "method" in message else []
        return message

    def call(self, method, **params):
        request = {"id": next(self.ids), "method": method, "params": params} | self.session
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        self.process.stdin.flush()
        while (message := self._receive()).get("id") != request["id"]:
            pass
        assert "error" not in message, message
        return message["result"]

    def _seen(self, *methods):
        return [event["params"] for event in self.events if event["method"] in methods]

    @property
    def problems(self):
        return self._seen("Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded")

    @property
    def requests(self):
        return [each["request"]["url"] for each in self._seen("Network.requestWillBeSent")]

    def resize(self, width, height):
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **size)
        self.wait_for(f"innerWidth === {width}")

    def prefer(self, scheme):
        feature = {"name": "prefers-color-scheme", "value": scheme}
        self.call("Emulation.setEmulatedMedia", features=[feature])

    def open(self, path):
        self.events.clear()
        self.call("Page.navigate", url=path.as_uri())
        while not self._seen("Page.loadEventFired"):
            self._receive()
        self.settle()

    def evaluate(self, expression):
        answer = self.call(
            "Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True
        )
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def settle(self):
        """Waits until what has been asked for is painted."""
        self.evaluate("new Promise(requestAnimationFrame)")

    def wait_for(self, condition):
        deadline = time.monotonic() + TIMEOUT_S
        while not self.evaluate(condition):
            assert time.monotonic() < deadline, condition
            self.settle()
        self.settle()

    def texts(self, selector):
        """Of the elements that are shown."""
        return self.evaluate(
            f"""[...document.querySelectorAll({json.dumps(selector)})]
                .filter((each) => each.getClientRects().length).map((each) => each.innerText)"""
        )

    def box(self, selector):
        """Scrolls an element into view, and gives its x, y, width and height."""
        found = f"document.querySelector({json.dumps(selector)})"
        self.evaluate(f"{found}.scrollIntoView({{block: 'nearest'}})")
        return self.evaluate(f"{found}.getBoundingClientRect().toJSON()")

    def mouse(self, kind, point, **more):
        self.call("Input.dispatchMouseEvent", type=f"mouse{kind}", x=point[0], y=point[1], **more)
        self.settle()

    def drag(self, start, end=None, clicks=1, modifiers=0):
        """With no end, it is a click."""
        held = {"button": "left", "modifiers": modifiers}
        self.mouse("Pressed", start, clickCount=clicks, **held)
        if end:
            self.mouse("Moved", end, buttons=1, **held)
        self.mouse("Released", end or start, clickCount=clicks, **held)

    def click(self, selector):
        box = self.box(selector)
        self.drag((box["x"] + box["width"] / 2, box["y"] + box["height"] / 2))

    def press(self, key, modifiers=0):
        self.call("Input.dispatchKeyEvent", type="keyDown", key=key, modifiers=modifiers)
        self.settle()

    def type(self, selector, text):
        self.evaluate(f"document.querySelector({json.dumps(selector)}).select()")
        self.call("Input.insertText", text=text)
        self.settle()

    def screenshot(self, path):
        path.write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))

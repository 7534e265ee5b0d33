"""Headless Chromium, driven through ChromeDriver's WebDriver protocol."""

import base64
import json
import os
import re
import shutil
import subprocess
import tempfile
import urllib.error
import urllib.request

BACKSPACE, ENTER, TAB, F1 = "\ue003", "\ue007", "\ue004", "\ue031"
_ELEMENT = "element-6066-11e4-a52e-4f735466cecf"
_FLAGS = [
    "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
    "--disable-component-update", "--disable-sync", "--disable-dev-shm-usage", "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--window-size=1280,900",
]  # fmt: skip


def find_chromium():
    found = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    return found if shutil.which("chromedriver") else None


class Browser:
    def __enter__(self):
        self._profile = tempfile.mkdtemp(prefix="chromium")
        self._http = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        self._driver = subprocess.Popen(["chromedriver", "--port=0"], stdout=subprocess.PIPE, text=True)
        try:
            started = (re.search(r"successfully on port (\d+)", line) for line in self._driver.stdout)
            self._url = f"http://127.0.0.1:{next(filter(None, started))[1]}/session"
            flags = [*_FLAGS, f"--user-data-dir={self._profile}", *["--no-sandbox"] * (os.geteuid() == 0)]
            options = {
                "goog:chromeOptions": {"binary": find_chromium(), "args": flags},
                "goog:loggingPrefs": {"browser": "ALL", "performance": "ALL"},
            }
            self._url += "/" + self._call("", capabilities={"alwaysMatch": options})["sessionId"]
        except BaseException:
            self._stop()
            raise
        return self

    def __exit__(self, *exception):
        try:
            self._call("", "DELETE")
        finally:
            self._stop()

    def _stop(self):
        self._driver.terminate()
        self._driver.wait()
        self._driver.stdout.close()
        shutil.rmtree(self._profile, ignore_errors=True)

    def _call(self, path, method="POST", **body):
        data = json.dumps(body).encode() if method == "POST" else None
        request = urllib.request.Request(self._url + path, data, method=method)
        try:
            with self._http.open(request, timeout=120) as reply:
                return json.load(reply)["value"]
        except urllib.error.HTTPError as error:
            raise AssertionError(json.load(error)["value"]["message"]) from None

    def _element(self, selector):
        return self._call("/element", using="css selector", value=selector)[_ELEMENT]

    def open(self, url):
        self._call("/url", url="about:blank")
        self.requests(), self.console()
        self._call("/url", url=url)

    def back(self):
        self._call("/back")

    def resize(self, width):
        self.devtools(
            "Emulation.setDeviceMetricsOverride", width=width, height=800, deviceScaleFactor=1, mobile=False
        )

    def settle(self):
        """Wait until two frames have been drawn."""
        script = "requestAnimationFrame(() => requestAnimationFrame(() => arguments[0]()))"
        self._call("/execute/async", script=script, args=[])

    def edit(self, command):
        """As the keys for "copy" or "paste" do."""
        self.devtools("Input.dispatchKeyEvent", type="keyDown", commands=[command])

    def clipboard(self):
        """Its text with the line ends that it has, which a text field would change."""
        self.run(
            "const field = document.body.appendChild(document.createElement('textarea')); field.focus();"
            "field.onpaste = (event) => { window.pasted = event.clipboardData.getData('text/plain'); field.remove() }"
        )
        self.edit("paste")
        return self.run("return window.pasted")

    def run(self, script, *arguments):
        return self._call("/execute/sync", script=script, args=arguments)

    def texts(self, selector):
        """Of the elements that can be seen."""
        return self.run(
            "return [...document.querySelectorAll(arguments[0])].filter(e => e.checkVisibility())"
            ".map(e => e.innerText.replaceAll('\\u00a0', ' '))",
            selector,
        )

    def click(self, selector):
        self._call(f"/element/{self._element(selector)}/click")

    def type(self, selector, text):
        self._call(f"/element/{self._element(selector)}/value", text=text)

    def press(self, keys):
        actions = [{"type": kind, "value": key} for key in keys for kind in ("keyDown", "keyUp")]
        self._call("/actions", actions=[{"type": "key", "id": "keyboard", "actions": actions}])

    def devtools(self, command, **parameters):
        return self._call("/goog/cdp/execute", cmd=command, params=parameters)

    def prefer(self, scheme):
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.devtools("Emulation.setEmulatedMedia", features=features)

    def screenshot(self, path):
        path.write_bytes(base64.b64decode(self._call("/screenshot", "GET")))

    def console(self):
        """Messages since the last call."""
        return [entry["message"] for entry in self._call("/se/log", type="browser")]

    def requests(self):
        """The addresses asked for since the last call."""
        events = [
            json.loads(entry["message"])["message"] for entry in self._call("/se/log", type="performance")
        ]
        return [
            each["params"]["request"]["url"]
            for each in events
            if each["method"] == "Network.requestWillBeSent"
        ]

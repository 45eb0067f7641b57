"""Drive the system's Firefox by WebDriver BiDi. Playwright supports only its own build."""

import itertools
import json
import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import websocket

TIMEOUT_SECONDS = 120
HOOKS_PATH = Path(__file__).with_name("browser_hooks.js")


def find_firefox() -> str | None:
    return shutil.which("firefox-esr") or shutil.which("firefox")


class FirefoxTab:
    """A tab whose pages have the functions of browser_hooks.js. `errors` collects script errors."""

    def __init__(self, connection: websocket.WebSocket) -> None:
        self.connection, self.command_ids = connection, itertools.count()
        self.errors: list[str] = []
        self.send_command("session.new", capabilities={})
        self.send_command("session.subscribe", events=["log.entryAdded"])
        hooks = f"() => {{{HOOKS_PATH.read_text(encoding='utf-8')}}}"
        self.send_command("script.addPreloadScript", functionDeclaration=hooks)
        self.context = self.send_command("browsingContext.create", type="tab")["context"]

    def send_command(self, method: str, **params: Any) -> Any:
        command_id = next(self.command_ids)
        self.connection.send(json.dumps({"id": command_id, "method": method, "params": params}))
        while (reply := json.loads(self.connection.recv())).get("id") != command_id:
            if reply["params"].get("level") == "error":
                self.errors.append(reply["params"]["text"])
        if reply["type"] == "error":
            raise RuntimeError(f"{method}: {reply['message']}")
        return reply["result"]

    def navigate(self, url: str) -> None:
        self.send_command(
            "browsingContext.navigate", context=self.context, url=url, wait="complete"
        )

    def evaluate(self, expression: str) -> Any:
        """Return the value of `expression` if it is a primitive, or a reference to an element."""
        target = {"context": self.context}
        reply = self.send_command(
            "script.evaluate", expression=expression, target=target, awaitPromise=True
        )
        if reply["type"] == "exception":
            raise RuntimeError(f"{expression}: {reply['exceptionDetails']['text']}")
        result = reply["result"]
        return {"sharedId": result["sharedId"]} if "sharedId" in result else result.get("value")

    def wait_for(self, expression: str) -> Any:
        """Return the first truthy value of `expression`."""
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while not (value := self.evaluate(expression)):
            if time.monotonic() > deadline:
                raise TimeoutError(f"{expression} is still false. Errors: {self.errors}")
            time.sleep(0.1)
        return value

    def find_element(self, selector: str, text: str = "") -> Any:
        """Wait for an element, in any shadow root, that matches `selector` and contains `text`."""
        return self.wait_for(f"findElement({json.dumps(selector)}, {json.dumps(text)})")

    def upload(self, path: Path) -> None:
        element = self.find_element("input[type=file]")
        self.send_command(
            "input.setFiles", context=self.context, element=element, files=[str(path)]
        )

    def click(self, selector: str, text: str = "") -> None:
        origin = {"type": "element", "element": self.find_element(selector, text)}
        steps = [
            {"type": "pointerMove", "x": 0, "y": 0, "origin": origin},
            *({"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp")),
        ]
        actions = [{"type": "pointer", "id": "mouse", "actions": steps}]
        self.send_command("input.performActions", context=self.context, actions=actions)


@contextmanager
def launch_firefox(profile_directory: Path, download_directory: Path) -> Iterator[FirefoxTab]:
    preferences = {
        "browser.download.folderList": 2,
        "browser.download.dir": str(download_directory),
        "browser.download.alwaysOpenPanel": False,
    }
    profile_directory.mkdir()
    (profile_directory / "user.js").write_text(
        "".join(f'user_pref("{key}", {json.dumps(value)});\n' for key, value in preferences.items())
    )
    command = [str(find_firefox()), "--headless", "--no-remote", "--profile", profile_directory]
    command += ["--remote-debugging-port", "0", "--window-size", "1280,900"]
    endpoint_file = profile_directory / "WebDriverBiDiServer.json"
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            deadline = time.monotonic() + TIMEOUT_SECONDS
            while not (endpoint_file.exists() and endpoint_file.stat().st_size):
                if process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"Firefox did not start: exit code {process.returncode}.")
                time.sleep(0.1)
            url = f"ws://127.0.0.1:{json.loads(endpoint_file.read_text())['ws_port']}/session"
            connection = websocket.create_connection(url, TIMEOUT_SECONDS, suppress_origin=True)
            with closing(connection):
                yield FirefoxTab(connection)
        finally:
            process.terminate()

"""A JupyterLab of our own on the loopback address, and a browser to work it."""

import json
import os
import secrets
import subprocess
import sys
import time
from contextlib import contextmanager

PATIENCE_SECONDS = 300
_SETTINGS = {
    # With every cell in the page, not only those in view.
    "notebook-extension/tracker": {"windowingMode": "none"},
    "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
}


@contextmanager
def jupyterlab(root, home):
    """Serve the folder `root`, ignoring the user's settings. Gives the address of a file in it."""
    for name, values in _SETTINGS.items():
        path = home / "settings/@jupyterlab" / f"{name}.jupyterlab-settings"
        path.parent.mkdir(parents=True)
        path.write_text(json.dumps(values))
    folders = ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR")
    token = secrets.token_hex()
    environment = {
        **os.environ,
        **dict.fromkeys(folders, str(home)),
        "JUPYTERLAB_SETTINGS_DIR": str(home / "settings"),
        "JUPYTER_TOKEN": token,
    }
    options = [
        *("--ip=127.0.0.1", "--port=0", "--no-browser", "--allow-root", "--expose-app-in-browser"),
        "--LabApp.extension_manager=readonly",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    ]
    log = home / "server.log"
    with log.open("w") as output:
        command = [sys.executable, "-m", "jupyterlab", *options]
        server = subprocess.Popen(command, cwd=root, env=environment, stdout=output, stderr=output)
    try:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while "is running at" not in log.read_text():
            assert server.poll() is None, log.read_text()
            assert time.monotonic() < deadline, log.read_text()
            time.sleep(0.1)
        port = json.loads(next(home.glob("jpserver-*.json")).read_text())["port"]
        yield lambda name: f"http://127.0.0.1:{port}/lab/tree/{name}?token={token}"
    finally:
        server.terminate()
        try:
            server.wait(30)
        finally:
            server.kill()


def run_all_cells(page, address):
    page.set_default_timeout(1000 * PATIENCE_SECONDS)
    page.goto(address)
    kernel = "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel"
    page.wait_for_function(f"{kernel}?.status === 'idle'", polling=200)
    page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells')")

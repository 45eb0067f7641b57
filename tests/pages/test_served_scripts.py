"""A real server: registrations in a script that runs for each visitor, and a killed server."""

import subprocess
import sys
from urllib.request import urlopen

import psutil

from tests.pages.test_workers import wait_until
from tests.support.browser import run_panel_serve

REGISTERING_APP = """
from pathlib import Path

import panel as pn

from explorer.active import METHODS, register_method
from explorer.active.plugin import Plugin
from explorer.dictionary.losses import LOSSES, register_loss
from explorer.models.base import Model
from explorer.pages.base import Page

GREETING, path = "hello", Path(__file__)
previous = METHODS["mine"].get_greeting() if "mine" in METHODS else "none"

@register_method
class Mine(Plugin):
    name = "mine"
    get_greeting = staticmethod(lambda: GREETING)

@register_loss
class MyLoss(type(LOSSES["squared"])):
    name = "mine"

page = Page(Model())
pn.state.on_session_destroyed(lambda _, marker=path.with_suffix(".closed"): marker.touch())
path.with_suffix(".log").write_text(previous)
pn.Column().servable()
"""
NESTING_SERVER = """
import os, time
from explorer.models.job import Job, WorkerPolicy

def start_processes():
    from joblib import Parallel, delayed
    return Parallel(2)(delayed(os.getpid)() for _ in range(2))

print(Job.from_function(start_processes, WorkerPolicy(0), "").run_to_completion(), flush=True)
time.sleep(600)
"""


def test_registrations_work_for_a_later_visitor_and_outlive_their_session(tmp_path):
    (script := tmp_path / "app.py").write_text(REGISTERING_APP)
    lifetime = "--unused-session-lifetime", "200", "--check-unused-sessions", "100"
    with run_panel_serve(script, *lifetime) as url:
        urlopen(url).close()
        assert script.with_suffix(".log").read_text() == "none"
        wait_until(script.with_suffix(".closed").exists)
        urlopen(url).close()
        assert script.with_suffix(".log").read_text() == "hello"


def test_no_process_outlives_a_killed_server():
    def is_running(process):
        try:
            return process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    options = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with psutil.Popen([sys.executable, "-c", NESTING_SERVER], **options) as server:
        try:
            assert server.stdout.readline()
            descendants = server.children(recursive=True)
            assert any(process.ppid() != server.pid for process in descendants)
        finally:
            server.kill()
    wait_until(lambda: not any(map(is_running, descendants)), timeout=30)

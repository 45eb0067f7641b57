"""Load tests of one server: `python -m benchmarks.pages.load [check ...]`."""

import asyncio
import random
import re
import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle, islice
from tempfile import TemporaryFile
from urllib.parse import parse_qsl, urlsplit

import psutil
from tornado.httpclient import AsyncHTTPClient
from tornado.websocket import websocket_connect

from benchmarks.harness import print_table
from explorer.pages.registry import PAGES
from tests.support.browser import DRAG_STEP_COUNT, BrowserTab, launch_chromium, run_server

TAB_COUNT, STEPS_PER_TAB, STEP_INTERVAL_SECONDS = 30, 5, 4.0
# The server keeps a disconnected session for 15 s, so the interval sets how many are in memory.
SESSION_COUNT, SESSION_INTERVAL_SECONDS = 200, 0.8


def check_drag(browser, url, process):
    """Drag the slider with the most positions on each page."""
    for name in PAGES:
        tab = BrowserTab(browser).open(f"{url}/{name}", plots=False)
        if sliders := tab.list_sliders():
            setting = max(sliders, key=tab.count_slider_positions)
            sent_count, seconds, is_current = tab.drag_slider(setting)
            outcome = "the last value" if is_current else "A STALE VALUE"
            yield (
                f"Drag of {setting} on {name}",
                f"{sent_count} of {DRAG_STEP_COUNT} steps sent; {outcome} {seconds:.2f} s later",
            )
        tab.close()


def check_isolation(browser, url, process):
    """Step sliders in many tabs. The URL of each tab must reflect only that tab's changes."""
    sessions = []
    for seed, name in enumerate(islice(cycle(key for key in PAGES if key != "label"), TAB_COUNT)):
        tab = BrowserTab(browser).open(f"{url}/{name}", seed=seed)
        sessions.append((tab, tab.list_sliders()[:3], _read_query(tab)))
    rng, changed, start_time = random.Random(0), set(), time.monotonic()
    for index, (tab, sliders, _) in enumerate(sessions * STEPS_PER_TAB):
        _sleep_until(start_time + index * STEP_INTERVAL_SECONDS / TAB_COUNT)
        tab.step_slider(setting := rng.choice(sliders))
        changed.add((tab, setting))
    interval = (time.monotonic() - start_time) / STEPS_PER_TAB
    error_count = mismatch_count = 0
    for tab, _, initial_query in sessions:
        for key, text in _read_query(tab).items():
            if (tab, key) in changed:
                mismatch_count += text != "null" and float(text) != float(tab.get_value(key))
            else:
                mismatch_count += text != initial_query[key]
        error_count += len(tab.errors) + ("Unexpected" in tab.get_message())
        tab.close()
    yield (
        f"{TAB_COUNT} tabs, each moving a slider every {interval:.1f} s",
        f"{error_count} errors; {mismatch_count} mismatched settings",
    )


def _read_query(tab):
    tab.wait_until_idle()
    tab.page.wait_for_timeout(400)  # updates of the URL are debounced
    return dict(parse_qsl(urlsplit(tab.page.url).query))


def _sleep_until(deadline):
    time.sleep(max(0, deadline - time.monotonic()))


def check_payload(browser, url, process):
    """Count the bytes that one step of the round slider sends."""
    frames = []
    for budget in 10**4, 10**5, 10**6:
        tab = BrowserTab(browser)
        tab.page.on("websocket", lambda ws: ws.on("framereceived", lambda x: frames.append(x)))
        tab.open(f"{url}/active", problem="wave", budget=budget)
        frames.clear()
        tab.check_sliders_repaint("round")
        yield f"Sent for a step at {budget:,} labels, d = 2", f"{sum(map(len, frames)) // 1000} kB"
        tab.close()


def check_memory(browser, url, process):
    """Open many sessions from a websocket client, and read the server's resident memory."""
    server, page_names, megabytes = psutil.Process(process.pid), cycle(PAGES), []
    for count in range(1, SESSION_COUNT + 1):
        deadline = time.monotonic() + SESSION_INTERVAL_SECONDS
        with ThreadPoolExecutor(1) as executor:  # Playwright runs this thread's event loop
            executor.submit(asyncio.run, _pull_document(f"{url}/{next(page_names)}")).result()
        _sleep_until(deadline)
        megabytes.append(server.memory_info().rss / 1e6)
        if count % 50 == 0:
            yield f"Memory after {count} pages", f"{statistics.median(megabytes[-20:]):.0f} MB"


async def _pull_document(url):
    response = await AsyncHTTPClient().fetch(url, request_timeout=120)
    token = re.search(rb'"token":"(.+?)"', response.body)[1].decode()
    websocket_url = f"{url.replace('http', 'ws', 1)}/ws"
    socket = await websocket_connect(websocket_url, subprotocols=["bokeh", token])
    await socket.read_message()  # the server's ACK
    for frame in '{"msgid":"1","msgtype":"PULL-DOC-REQ"}', "{}", "{}":
        await socket.write_message(frame)
    while "PULL-DOC-REPLY" not in await socket.read_message():
        pass
    socket.close()


CHECKS = {
    check.__name__.removeprefix("check_"): check
    for check in (check_drag, check_isolation, check_payload, check_memory)
}


def _generate_rows(check_names):
    with launch_chromium() as browser, TemporaryFile("w+") as log_file:
        for name in check_names:
            with run_server(stdout=subprocess.DEVNULL, stderr=log_file) as (url, process):
                yield from CHECKS[name](browser, url, process)
        log_file.seek(0)
        log = log_file.read()
        print(log, file=sys.stderr, end="")
        yield "Tracebacks in the server's log", log.count("Traceback")


if __name__ == "__main__":
    print_table(["Check", "Result"], _generate_rows(sys.argv[1:] or CHECKS))

"""Access control, with fake requests and with a server on a loopback address."""

import asyncio
import os
import socket
from types import SimpleNamespace

import pytest
from bokeh.document import Document
from bokeh.util.token import generate_jwt_token, generate_session_id
from panel.io.state import set_curdoc
from tornado.httpclient import HTTPClientError, HTTPRequest
from tornado.websocket import websocket_connect

from explorer.pages.access import is_origin_allowed
from explorer.pages.components.window import Window
from explorer.pages.server import open_page
from tests.support.browser import DASHBOARD_COMMAND, run_server

INDEX_HEADING = "How few labels are enough?"


@pytest.fixture(autouse=True)
def clear_environment(monkeypatch):
    monkeypatch.delenv("EXPLORER_PUBLIC", raising=False)
    monkeypatch.delenv("BOKEH_ALLOW_WS_ORIGIN", raising=False)


def is_page_served(remote_ip="127.0.0.1", headers=None, peer=None):
    context = SimpleNamespace(address=(peer or remote_ip, 50_000))
    request = SimpleNamespace(
        remote_ip=remote_ip,
        arguments={},
        headers=headers or {},
        connection=SimpleNamespace(context=context),
    )
    document, session = Document(), SimpleNamespace(request=request)
    document._session_context = lambda: session
    with set_curdoc(document):
        page = open_page("")
    assert isinstance(page, Window) or "EXPLORER_PUBLIC=1" in page.html
    return isinstance(page, Window)


@pytest.mark.parametrize(
    "fields",
    [
        *({"remote_ip": ip} for ip in ["192.0.2.7", "::ffff:192.0.2.7", "2001:db8::1", "unknown"]),
        {"headers": {"X-Forwarded-For": "192.0.2.7"}},
        {"headers": {"X-Forwarded-For": "127.0.0.1"}},
        {"headers": {"x-real-ip": "127.0.0.1"}},
        {"headers": {"Forwarded": "for=192.0.2.7"}},
        {"headers": {"Via": "1.1 proxy"}},
        {"headers": {"Host": "course.example"}},
        {"headers": {"Host": "localhost.example:5006"}},
        {"peer": "192.0.2.7"},  # --use-xheaders has replaced remote_ip
    ],
)
def test_remote_or_forwarded_request_is_denied_unless_the_server_is_public(fields, monkeypatch):
    assert not is_page_served(**fields)
    monkeypatch.setenv("EXPLORER_PUBLIC", "1")
    assert is_page_served(**fields)


@pytest.mark.parametrize("remote_ip", ["127.0.0.1", "::1", "::ffff:127.0.0.1"])
@pytest.mark.parametrize("host", ["localhost:5006", "127.0.0.1", "[::1]:5006"])
def test_loopback_client_is_allowed(remote_ip, host):
    assert is_page_served(remote_ip, {"Host": host, "Origin": f"http://{host}"})


def test_public_page_is_denied_to_another_origin(monkeypatch):
    monkeypatch.setenv("EXPLORER_PUBLIC", "1")
    assert not is_page_served(headers={"Host": "lab-pc:5006", "Origin": "http://other.example"})


@pytest.mark.parametrize(
    ("origin", "host", "expected"),
    [
        ("http://Lab-PC:5006", "lab-pc:5006", True),
        ("https://course.example", "course.example:443", True),
        ("http://localhost:5006", "localhost:5006", True),
        ("https://proxy.example", "127.0.0.1:5006", True),
        ("http://lab-pc:8000", "lab-pc:5006", False),
        ("http://lab-pc:5006.other.example", "lab-pc:5006", False),
        ("null", "lab-pc:5006", False),
    ],
)
def test_origin_must_be_the_host_or_be_listed(origin, host, expected, monkeypatch):
    monkeypatch.setenv("BOKEH_ALLOW_WS_ORIGIN", "proxy.example,*")
    assert is_origin_allowed(origin, {"Host": host}) == expected


def pull_index_page(url, origin, headers=None):
    """Return the JSON of the index page from a websocket, or "" if the server refuses it."""

    async def connect():
        headers_sent = {"Origin": origin} | (headers or {})
        request = HTTPRequest(f"{url.replace('http', 'ws')}/ws", headers=headers_sent)
        token = generate_jwt_token(generate_session_id())
        connection = await websocket_connect(request, subprotocols=["bokeh", token])
        await connection.read_message()
        for part in '{"msgid": "1", "msgtype": "PULL-DOC-REQ"}', "{}", "{}":
            await connection.write_message(part)
        while '"doc"' not in (message := await connection.read_message()):
            pass
        connection.close()
        return message

    try:
        return asyncio.run(connect())
    except HTTPClientError as error:
        assert error.code == 403
        return ""


def test_public_server_accepts_only_its_own_and_the_listed_origins():
    variables = {"EXPLORER_PUBLIC": "1", "BOKEH_ALLOW_WS_ORIGIN": "lab-pc:5006"}
    with run_server(env=os.environ | variables) as (url, _):
        assert INDEX_HEADING in pull_index_page(url, url)
        assert INDEX_HEADING in pull_index_page(url, "http://lab-pc:5006")
        assert not pull_index_page(url, "http://other.example")


def test_server_on_the_ipv6_loopback_address_denies_a_forwarded_request():
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("this machine has no IPv6 loopback address")
    with run_server(*DASHBOARD_COMMAND, "--address", "::1", address="::1") as (url, _):
        assert INDEX_HEADING in pull_index_page(url, url)
        assert "EXPLORER_PUBLIC=1" in pull_index_page(url, url, {"X-Forwarded-For": "192.0.2.7"})

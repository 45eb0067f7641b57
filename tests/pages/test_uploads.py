"""The server's side of the upload button."""

import threading
import time

import pytest

from explorer.models.source import SourceModel
from explorer.pages.base import Page
from explorer.pages.components.transfer import UploadButton, make_upload_button


def send_file(button, name, content, size=None):
    for offset in range(0, len(content) or 1, 1000):
        message = {"name": name, "size": size or len(content), "offset": offset}
        button.handle_message(message | {"chunk": content[offset : offset + 1000]})


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.mark.parametrize(("size", "is_accepted"), [(0, True), (2000, True), (2001, False)])
def test_server_enforces_the_upload_limit(size, is_accepted):
    files, errors = [], []
    button = UploadButton(lambda *file: files.append(file), errors.append, max_bytes=2000)
    send_file(button, "a.csv", bytes(size))
    assert files == [(bytes(size), "a.csv")] * is_accepted
    assert errors[:1] == ["a.csv exceeds the limit of 0.002 MB."] * (not is_accepted)


def test_interrupted_upload_does_not_corrupt_the_next_one():
    files, errors = [], []
    button = UploadButton(lambda *file: files.append(file), errors.append, max_bytes=9000)
    send_file(button, "a.csv", b"a" * 1000, size=3000)
    send_file(button, "a.csv", b"b" * 3000)
    button.handle_message({"name": "a.csv", "size": 3000, "offset": 2000, "chunk": b"a" * 1000})
    assert files == [(b"b" * 3000, "a.csv")]
    assert errors == ["a.csv was not transferred completely. Upload it again."]


def test_file_that_is_slow_to_parse_does_not_replace_a_later_one():
    loaded, unblocked = [], threading.Event()

    def read_file(content, filename):
        assert filename != "slow.csv" or unblocked.wait(30)

    button = make_upload_button(
        Page(SourceModel()), lambda _, name: loaded.append(name), reader=read_file
    )
    send_file(button, "slow.csv", b"1")
    send_file(button, "fast.csv", b"2")
    time.sleep(0.1)
    unblocked.set()
    wait_until(lambda: button.status == "Loaded: fast.csv" and len(loaded) == 2)
    assert loaded == ["slow.csv", "fast.csv"]


@pytest.mark.parametrize("content", [b"", b"x,y\n1,2\n"])
def test_refused_file_leaves_the_loaded_table(content):
    page = Page(model := SourceModel())
    button = make_upload_button(page, model.upload)
    send_file(button, "good.csv", b"x,y\n1,2\n3,4\n5,7\n")
    send_file(button, "bad.csv", content)
    wait_until(lambda: page.status.notice.startswith("bad.csv"))
    assert (button.status, list(model.table.y)) == ("Loaded: good.csv", [2, 4, 7])

"""The behavior of Panel that the pages rely on, and the workarounds in panel_compat."""

import asyncio
from types import SimpleNamespace

from bokeh.document import Document
from panel.io import document as panel_document
from tornado.locks import Lock


class BusySocket:
    """A socket whose first write is pending until the test resolves `write_finished`."""

    def __init__(self):
        self.write_lock = Lock()
        self.write_started = asyncio.Event()
        self.write_finished = asyncio.get_running_loop().create_future()
        self.updates = []

    def write_message(self, msg):
        self.updates += msg
        self.write_started.set()
        return [self.write_finished]


def test_last_update_of_a_burst_is_delivered(monkeypatch):
    """Panel 1.9 leaves an update in its queue if the previous write ends just before it is sent."""
    monkeypatch.setitem(
        panel_document.extra_socket_handlers,
        BusySocket,
        lambda connection, msg: connection._socket.write_message(msg),
    )

    class FakeConnection:
        protocol = SimpleNamespace(create=lambda message_type, events: list(events))

    async def send_burst():
        document, connection = Document(), FakeConnection()
        connection._socket = socket = BusySocket()
        panel_document.schedule_write_events(document, [connection], ["first"])
        await socket.write_started.wait()
        socket.write_finished.set_result(None)  # the writer resumes after the next line
        panel_document.schedule_write_events(document, [connection], ["last"])
        while tasks := asyncio.all_tasks() - {asyncio.current_task()}:
            await asyncio.wait(tasks)
        return socket.updates

    assert asyncio.run(send_burst()) == ["first", "last"]

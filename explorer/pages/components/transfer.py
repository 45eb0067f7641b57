"""File uploads and downloads."""

import asyncio
import secrets
import time
from base64 import b64encode
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from io import BytesIO
from pathlib import PurePath
from typing import Any

import param
from panel.viewable import Child

from explorer.models.base import WorkerAffinity
from explorer.models.job import MISSING, describe_error
from explorer.models.scheduler import MAX_LOCAL_TASK_BYTES
from explorer.models.source import UPLOAD, SourceModel
from explorer.pages.base import Page
from explorer.panel_compat import OptionalFileDownload, read_asset
from explorer.views.blocks import Block

CSS = read_asset(__file__, "transfer.css")
DOWNLOAD_CHUNK_BYTES = 2**20
WIDGET_STYLE: dict[str, Any] = {"sizing_mode": "stretch_width", "margin": 0, "stylesheets": [CSS]}


class UploadButton(Block):
    """A file input that calls `on_file(content, filename)`, or `on_reject(message)`, for each file.

    Panel's FileDropper interleaves the chunks of concurrent uploads, with no ID to separate them.
    """

    label = param.String()
    status = param.String(doc="Names the file that is loaded.")
    max_bytes = param.Integer(constant=True)

    assets = ("upload.js", "upload.css")

    def __init__(
        self,
        on_file: Callable[[bytes, str], object],
        on_reject: Callable[[str], None],
        **params: Any,
    ) -> None:
        super().__init__(**params)
        self._on_file, self._on_reject, self._content = on_file, on_reject, bytearray()
        self._max_bytes = self.max_bytes  # the browser can change a parameter

    def handle_message(self, message: Any) -> None:
        filename = str(message["name"])
        if message.get("offset") == 0:
            self._content = bytearray()
        content, self._content = self._content, bytearray()
        if message.get("unreadable") or message["offset"] != len(content):
            self._on_reject(f"{filename} was not transferred completely. Upload it again.")
            return
        content += message["chunk"]
        if max(message["size"], len(content)) > self._max_bytes:
            self._on_reject(f"{filename} exceeds the limit of {self._max_bytes / 1e6:g} MB.")
        elif len(content) < message["size"]:
            self._content = content
        else:
            self._on_file(bytes(content), filename)


def is_large_file(content: bytes) -> bool:
    """Return whether a server must parse `content` in a worker. A short file may decode to much."""
    from explorer.tables.read import estimate_text_size

    return max(len(content), estimate_text_size(content)) > MAX_LOCAL_TASK_BYTES


def make_upload_button(
    page: Page[Any],
    on_upload: Callable[[Any, str], object],
    label: str = "Upload a table",
    reader: Callable[[bytes, str], Any] | None = None,
    process: Callable[[bytes, str], Any] | None = None,
) -> UploadButton:
    """Return a widget that parses each file as a job, and calls `on_upload(table, filename)`.

    Files are processed in the order of their upload. `reader(content, filename)` replaces
    `read_table` in the job, and `process(content, filename)`, on a thread, replaces the job. Each
    function refuses a file by raising ValueError, which the page shows.
    """
    from explorer.tables import MAX_BYTES, read_table  # imports pandas

    executor = ThreadPoolExecutor(max_workers=1)

    def load_table(table: Any, filename: str) -> None:
        on_upload(table, filename)
        button.status = f"Loaded: {filename}"

    def run_reader(content: bytes, filename: str) -> Any:
        task = partial(reader or read_table, content, filename)
        affinity = WorkerAffinity(is_large=is_large_file(content))
        return page.scheduler.run_task(f"Reading {filename}", task, affinity)

    def parse_file(content: bytes, filename: str) -> None:
        try:
            table = (process or run_reader)(content, filename)
        except Exception as error:
            page.schedule_change(partial(page.show_notice, f"{filename}: {describe_error(error)}"))
        else:
            page.schedule_change(partial(load_table, table, filename))

    def reject_file(message: str) -> None:
        executor.submit(page.schedule_change, partial(page.show_notice, message))

    def show_source() -> None:
        if page.model.filename:
            prefix = "Loaded" if page.model.source == UPLOAD else "Not in use"
            button.status = f"{prefix}: {page.model.filename}"

    def queue_file(content: bytes, filename: str) -> None:
        executor.submit(parse_file, content, filename)

    button = UploadButton(queue_file, reject_file, label=label, max_bytes=MAX_BYTES)
    if isinstance(page.model, SourceModel):
        page.status_callbacks.append(show_source)
    return button


class DownloadButton(Block):
    """A FileDownload that also responds to the keyboard, and shows the errors of `serialize`."""

    filename = param.String()
    disabled = param.Boolean()
    idle_label = param.String()
    error = param.String()
    widget = Child()

    assets = ("download.js",)

    def __init__(
        self,
        label: str,
        filename: str,
        serialize: Callable[[], str | bytes],
        in_background: bool = False,
        **params: Any,
    ) -> None:
        super().__init__(filename=filename, idle_label=f"↓ {label}", **params)

        def create_file() -> BytesIO | None:
            widget.param.update(filename=self.filename, label="Preparing…")
            self.error = ""
            try:
                content = serialize()
                return BytesIO(content.encode() if isinstance(content, str) else content)
            except Exception as error:
                self.error = describe_error(error)
                return None
            finally:
                widget.label = self.idle_label

        async def create_file_on_thread() -> BytesIO | None:
            file = await asyncio.to_thread(create_file)
            widget.param.trigger("filename")  # a change made on the thread could follow the data
            if file is None or len(content := file.getvalue()) <= DOWNLOAD_CHUNK_BYTES:
                return file
            await self._send_chunks(content, str(widget.filename))
            return None

        callback = create_file_on_thread if in_background else create_file
        self.widget = widget = OptionalFileDownload(  # type: ignore[no-untyped-call]
            label=self.idle_label, callback=callback, disabled=self.param.disabled, **WIDGET_STYLE
        )

    async def _send_chunks(self, content: bytes, filename: str) -> None:
        """FileDownload would encode the file as one message, and block the server meanwhile."""
        download_id = secrets.token_hex(4)
        for start in range(0, len(content), DOWNLOAD_CHUNK_BYTES):
            start_time, end = time.monotonic(), start + DOWNLOAD_CHUNK_BYTES
            chunk = b64encode(content[start:end]).decode()
            final_name = filename if end >= len(content) else None
            self.send_message({"id": download_id, "chunk": chunk, "filename": final_name})
            await asyncio.sleep(3 * (time.monotonic() - start_time))


def make_download_button(
    label: str, filename: str, serialize: Callable[[], str | bytes], **options: Any
) -> DownloadButton:
    """Return a button that saves what `serialize` returns. Pass `in_background=True` if slow."""
    return DownloadButton(label, filename, serialize, **options)


def make_result_download(
    page: Page[Any], name: str, label: str, filename: str, serialize: Callable[[Any], str | bytes]
) -> DownloadButton:
    """Return a button that saves `serialize` of the displayed result `name`, on a thread.

    The button is disabled while there is no result for the current settings. The file of a partial
    result has "-partial" in its name.
    """
    subscription, path = page.subscribe(name, lambda value: None), PurePath(filename)

    def serialize_result() -> str | bytes:
        if (value := subscription.drawn_value) is MISSING:
            raise ValueError("There is no result for the current settings.")
        return page.scheduler.run_task(f"Writing {filename}", partial(serialize, value))

    def update_button() -> None:
        button.disabled = subscription.drawn_value is MISSING
        button.filename = path.stem + "-partial" * (subscription.state == "partial") + path.suffix

    button = DownloadButton(label, filename, serialize_result, in_background=True, disabled=True)
    page.status_callbacks.append(update_button)
    return button

"""A local web page in which to see, fix, record, train and try."""

import secrets
import tempfile
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from focusgui.core.errors import needs
from focusgui.core.policy import Policy
from focusgui.devices.base import Device
from focusgui.report.media import Media
from focusgui.studio.workshop import Workshop
from focusgui.system.network import listen

with needs("serve"):
    import uvicorn

    from focusgui.studio.app import create_app

HOST = "127.0.0.1"


class Studio(NamedTuple):
    url: str  # with the token
    thread: threading.Thread

    def wait(self) -> None:
        """Until Ctrl-C."""
        while self.thread.is_alive():
            self.thread.join(1)  # on Windows, a wait with no end cannot be interrupted


@contextmanager
def open_studio(
    folder: str | Path,
    device: str | Device | None = None,
    *,
    adapter: str | Path | Policy | None = None,
    runs: str | Path = "runs",
    port: int = 0,
    **options: Any,
) -> Iterator[Studio]:
    """Serve the studio for a folder of recordings, or a new one, while the block lasts.

    It records and tries goals on `device`, whose `options` go to `open_device`. It shows the saved runs
    under `runs`, and keeps its own runs and adapters there.
    """
    with (
        listen(HOST, port) as listener,
        tempfile.TemporaryDirectory() as scratch,
        closing(
            Workshop(Path(folder).expanduser(), Path(runs).expanduser(), device, adapter, options)
        ) as shop,
    ):
        app = create_app(shop, Media(Path(scratch)), token := secrets.token_urlsafe(24))
        server = uvicorn.Server(uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=2))
        url = f"http://{HOST}:{listener.getsockname()[1]}/{token}/"
        (thread := threading.Thread(target=server.run, args=[[listener]], daemon=True)).start()
        try:
            yield Studio(url, thread)
        finally:
            server.should_exit = True
            thread.join()

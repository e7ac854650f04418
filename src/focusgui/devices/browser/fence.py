"""Which addresses the browser may go to."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from focusgui.core.errors import FocusError
from focusgui.devices.browser.launch import Error
from focusgui.system.progress import note


def address(name: str) -> str:
    """A URL, from one or from a file's path or a host's name."""
    if "://" in name:
        return name
    if Path(name).is_file():
        return Path(name).resolve().as_uri()
    return f"http{'' if name.startswith(('localhost', '127.')) else 's'}://{name}"


class Fence:
    """The starting site and those in `allow`: each a host with its subdomains, or "*" for the whole web."""

    def __init__(self, start: str, allow: Sequence[str]) -> None:
        self.anywhere = "*" in allow
        self.folder = start.rpartition("/")[0] + "/" if start.startswith("file:") else None
        try:
            self.sites = [_site(name if "://" in name else f"//{name}") for name in (start, *allow)]
        except ValueError as error:
            raise FocusError(f"a site's address is not valid: {error}") from error

    def permits(self, url: str) -> bool:
        if not url.startswith(("http://", "https://")):
            return self.folder is not None and url.startswith(self.folder)
        host, port = _site(url)
        return self.anywhere or any(
            site and port == allowed and (host == site or host.endswith(f".{site}"))
            for site, allowed in self.sites
        )

    async def enforce(self, session: Any, ours: Callable[[str], bool]) -> None:
        """On the tabs whose id is `ours`, and their pop-ups. Playwright's routing would miss redirects."""

        async def paused(call: dict[str, Any]) -> None:
            url, answer = call["request"]["url"], {"requestId": call["requestId"]}
            with suppress(Error):  # the page went away meanwhile
                targets = (await session.send("Target.getTargets"))["targetInfos"]
                # A frame is no tab: a page may embed a player from elsewhere.
                tabs = {target["targetId"]: target for target in targets if target["type"] == "page"}
                tab = tabs.get(call["frameId"], {})
                if self.permits(url) or not (
                    tab and (ours(tab["targetId"]) or ours(tab.get("openerId", "")))
                ):
                    await session.send("Fetch.continueRequest", answer)
                    return
                note(f"Stayed on the site instead of going to {without_queries(url):.200}; see --allow")
                await session.send("Fetch.failRequest", answer | {"errorReason": "Aborted"})
                if tab.get("openerId") and tab["url"] in ("", "about:blank", url):
                    await session.send("Target.closeTarget", {"targetId": tab["targetId"]})

        session.on("Fetch.requestPaused", paused)
        await session.send("Fetch.enable", {"patterns": [{"resourceType": "Document"}]})


def without_queries(text: str) -> str:
    """An address may carry a token or a password after its path, or before its host."""
    return re.sub(r"(\w+://)(?:[^/\s]*@)?([^?#\s]*)\S*", r"\1\2", text)


def _site(url: str) -> tuple[str, int | None]:
    """Another port is another service, as on localhost."""
    parts = urlsplit(url)
    host = (parts.hostname or "").encode("idna").decode().removeprefix("www.")
    return host, None if parts.port in (80, 443) else parts.port

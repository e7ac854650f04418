"""Which addresses the browser may go to."""

from collections.abc import Sequence
from urllib.parse import urlsplit

from focusgui.core.errors import FocusError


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


def _site(url: str) -> tuple[str, int | None]:
    """Another port is another service, as on localhost."""
    parts = urlsplit(url)
    host = (parts.hostname or "").encode("idna").decode().removeprefix("www.")
    return host, None if parts.port in (80, 443) else parts.port

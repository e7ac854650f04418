"""Whether a page is as a task wants it."""

import time
from collections.abc import Iterator
from urllib.parse import unquote_plus

from focusgui.core.errors import DeviceError
from focusgui.devices.browser import Browser
from focusgui.devices.browser.fence import without_queries
from focusgui.suites.file import Checks

GRACE = 2.0  # seconds in which a page may yet show what the last action did
_PAGE = "[location.href, document.body?.innerText ?? '']"


def failures(browser: Browser, checks: Checks) -> list[str]:
    """What does not hold, in words."""
    deadline = time.monotonic() + GRACE
    while (found := list(_failures(browser, checks))) and time.monotonic() < deadline:
        time.sleep(GRACE / 10)
    browser.tape.require_running()
    return list(map(browser.secrets.hide, found))


def _failures(browser: Browser, checks: Checks) -> Iterator[str]:
    try:
        url, text = browser.evaluate(_PAGE)
    except DeviceError as error:
        yield str(error)
        return
    for part in checks.address:
        if part not in url and part not in unquote_plus(url):
            # A query may hold a token, so it is written down only where the check is about one.
            shown = unquote_plus(url) if set("?=#") & set(part) else without_queries(url)
            yield f'the address is {shown}, which lacks "{part}"'
    text = _spaced(text)
    yield from (f'the page does not show "{own}"' for own in checks.text if _spaced(own) not in text)
    yield from (f'the page shows "{own}"' for own in checks.no_text if _spaced(own) in text)
    for script in checks.script:
        try:
            if not browser.evaluate(script):
                yield f"this is not true: {_spaced(script)}"
        except DeviceError as error:
            yield f"this could not run: {_spaced(script)} ({error})"


def _spaced(text: str) -> str:
    return " ".join(text.split())

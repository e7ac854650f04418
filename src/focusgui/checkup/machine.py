"""`doctor`: whether this machine is ready, and the fix for whatever is not."""

import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple

from focusgui.backbones.catalogue import source_of
from focusgui.backbones.lite import WHISPER
from focusgui.core.choices import Precision
from focusgui.core.errors import FocusError, explain
from focusgui.core.settings import Inputs
from focusgui.engine.store import GB, Store
from focusgui.senses.meaning import MODEL

LEAST_DISK = 2 * GB
_TONE = """<script>
const audio = new AudioContext(), tone = audio.createOscillator();
tone.connect(audio.destination); tone.start();
</script>"""


class Check(NamedTuple):
    name: str
    status: Literal["ok", "missing", "failed"]  # what is missing matters only to those who would use it
    detail: str


def doctor(
    backbone: str | None = None,
    inputs: Inputs | None = None,
    precision: Precision = "auto",
    trust_remote_code: bool = False,
) -> Iterator[Check]:
    """Check the machine; or, given a backbone, that the engine is exact on its real weights."""
    yield _check("compute", _compute)
    if backbone is not None:
        from focusgui.checkup.conformance import checks
        from focusgui.engine.encode import open_engine

        loaded = open_engine(backbone, inputs, precision, None, trust_remote_code)
        yield from (_check(name, test) for name, test in checks(loaded))
        return
    for source in (MODEL, WHISPER, Inputs().whisper, source_of("compact")):
        yield _check("model", partial(_model, source or ""))
    yield _check("disk", _disk)
    for name, test in (("browser", _browser), ("adb", _phone), ("scrcpy", _scrcpy)):
        yield _check(name, test, "missing")


def _check(name: str, test: Callable[[], str], otherwise: Literal["missing", "failed"] = "failed") -> Check:
    try:
        return Check(name, "ok", test())
    except FocusError as error:
        return Check(name, otherwise, str(error))


def _compute() -> str:
    import torch

    from focusgui.backbones.weights import dtype_for

    precision = str(dtype_for("auto")).removeprefix("torch.")
    if torch.cuda.is_available():
        return f"{torch.cuda.device_count()} x {torch.cuda.get_device_name()}, {precision}"
    return f"{torch.get_num_threads()} CPU threads, {precision}; torch sees no GPU"


def _model(source: str) -> str:
    from huggingface_hub import get_hf_file_metadata, hf_hub_url, try_to_load_from_cache

    if isinstance(try_to_load_from_cache(source, "model.safetensors"), str):
        return f"{source} is downloaded"
    try:
        get_hf_file_metadata(hf_hub_url(source, "config.json"))
    except Exception as error:  # the hub's client passes on its HTTP library's errors
        fix = f"run `hf download {source}` where the hub is in reach, or set HF_ENDPOINT to a mirror"
        raise FocusError(f"cannot get {source} ({explain(error)}); {fix}") from error
    return f"{source} will be downloaded on first use"


def _disk() -> str:
    store = Store()
    if store.disk_budget < LEAST_DISK / 2:
        raise FocusError(
            f"{store.folder} has under {LEAST_DISK // GB} GB free; make room, or give another --store"
        )
    return f"the store in {store.folder} may use {store.disk_budget / GB:.0f} GB"


def _browser() -> str:
    from focusgui.core.media import audible
    from focusgui.devices.browser import Browser

    with tempfile.TemporaryDirectory() as folder:
        (page := Path(folder, "tone.html")).write_text(_TONE)
        with Browser(page.as_uri()) as browser:
            for _ in range(50):
                if audible(browser.observe().sound):
                    return "Chromium starts, and its tab is seen and heard"
                time.sleep(0.1)
    raise FocusError("Chromium's tab is silent; install the full browser, not the headless shell")


def _phone() -> str:
    from focusgui.devices.android.adb import Adb

    adb = Adb(None)
    width, height = adb.screenshot().size
    adb.input("keyevent", "KEYCODE_UNKNOWN")  # it does nothing, but some phones refuse all input
    return f"{adb.serial} shows {width}x{height} and takes input"


def _scrcpy() -> str:
    from focusgui.devices.android.scrcpy import INSTALL, find_install

    if not (install := find_install()):
        raise FocusError(f"a phone's sound, clips, recording and non-ASCII text need it; {INSTALL}")
    return f"version {install.version}"

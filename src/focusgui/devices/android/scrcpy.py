"""A phone's picture and sound, read from the sockets of scrcpy's server. It also pastes text."""

import io
import os
import re
import secrets
import shutil
import socket
import struct
import subprocess
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import av

from focusgui.core.choices import PhoneSound
from focusgui.core.errors import DeviceError
from focusgui.core.media import CLIP_RATE
from focusgui.devices.android.adb import PATIENCE, Adb, adbutils, reaching
from focusgui.devices.tape import Tape
from focusgui.system.progress import note

# The protocol is scrcpy's own affair, so only the versions whose form we know are taken.
OLDEST, NEWEST = (2, 1), (4, 1)
INSTALL = "install scrcpy 2.1 to 4.1 from github.com/Genymobile/scrcpy, and put it on PATH"
REMOTE = "/data/local/tmp/focusgui-scrcpy.jar"
LONGER_SIDE = 1280  # pixels
SET_CLIPBOARD, ACKNOWLEDGED = 9, 1


class Install(NamedTuple):
    server: Path
    version: str

    @property
    def release(self) -> tuple[int, ...]:
        return tuple(map(int, self.version.split(".")[:2]))


def find_install() -> Install | None:
    """The server file of the user's scrcpy, in the places where scrcpy itself looks."""
    if not (program := shutil.which("scrcpy")):
        return None
    printed = subprocess.run([program, "--version"], capture_output=True, text=True, timeout=PATIENCE).stdout
    version, folder = re.match(r"scrcpy (\d+\.\d+[\d.]*)", printed), Path(program).resolve().parent
    places = [os.environ.get("SCRCPY_SERVER_PATH"), folder / "scrcpy-server"]
    places.append(folder.parent / "share/scrcpy/scrcpy-server")
    if not (server := next((Path(place) for place in places if place and Path(place).is_file()), None)):
        raise DeviceError(f"{program} has no scrcpy-server file near it; name that in SCRCPY_SERVER_PATH")
    if not version or not OLDEST <= (install := Install(server, version[1])).release <= NEWEST:
        raise DeviceError(f"{program} is version {version[1] if version else 'unknown'}; {INSTALL}")
    return install


class Scrcpy:
    def __init__(self, adb: Adb, install: Install, sound: PhoneSound, tape: Tape) -> None:
        self.tape, self.release, self._sockets = tape, install.release, list[socket.socket]()
        scid = f"{secrets.randbits(31):08x}"
        options = f"scid={scid} tunnel_forward=true audio_codec=raw clipboard_autosync=false"
        options += f" max_size={LONGER_SIDE} max_fps={CLIP_RATE} audio_source={sound}"
        options += " audio_dup=true" * (sound == "playback")
        with reaching("scrcpy's server"):
            adb.device.sync.push(install.server, REMOTE)
            start = "env", f"CLASSPATH={REMOTE}", "app_process", "/", "com.genymobile.scrcpy.Server"
            self._server = adb.stream(*start, install.version, *options.split())
            try:
                self._video, self._audio, self._control = (self._connect(adb, scid) for _ in range(3))
                _read(self._video, 1 + 64)  # a dummy byte, and the phone's name
                if _read(self._video, 4) != b"h264":
                    raise DeviceError("scrcpy cannot capture this phone's screen")
                self.hears = _read(self._audio, 4) == b"\0raw"
            except BaseException:
                self.close()
                raise
        if not self.hears:
            note("The agent cannot hear: scrcpy gets sound only from Android 11 or newer, unlocked.")
        for work in (self._see, self._hear)[: 1 + self.hears]:
            tape.follow(work)

    def _connect(self, adb: Adb, scid: str) -> socket.socket:
        deadline = time.monotonic() + PATIENCE
        while True:
            try:
                self._sockets.append(
                    adb.device.create_connection(adbutils.Network.LOCAL_ABSTRACT, f"scrcpy_{scid}")
                )
                return self._sockets[-1]
            except adbutils.AdbError:  # the server is not listening yet
                if time.monotonic() > deadline:
                    raise DeviceError(
                        "scrcpy's server did not start; run `scrcpy` alone to see why"
                    ) from None
                time.sleep(0.1)

    def _packets(self, stream: socket.socket) -> Iterator[bytes]:
        """A codec's settings come joined to the packet that follows them."""
        stream.settimeout(None)  # a still screen sends nothing
        config_bit, settings = 62 if self.release >= (4, 0) else 63, b""
        while True:
            flags, length = struct.unpack(">QI", _read(stream, 12))
            if flags >> config_bit == 1:
                settings = _read(stream, length)
            elif not flags >> 63:  # from 4.0 on, that bit marks a new size, with no payload
                yield settings + _read(stream, length)
                settings = b""

    def _see(self) -> None:
        if self.release < (4, 0):
            _read(self._video, 8)  # the size, which the frames state as well
        decoder = av.CodecContext.create("h264", "r")
        decoder.options = {"flags": "low_delay"}
        for packet in self._packets(self._video):
            for frame in decoder.decode(av.Packet(packet)):
                jpeg = io.BytesIO()
                frame.to_image().save(jpeg, "jpeg", quality=92)
                self.tape.add_frame(jpeg.getvalue())

    def _hear(self) -> None:
        for packet in self._packets(self._audio):
            self.tape.add_sound(packet, 48_000, "stereo")

    def paste(self, text: str) -> None:
        """Any text, whole, through the phone's clipboard."""
        data = text.encode(errors="replace")
        with reaching("scrcpy's server"):
            self._control.settimeout(PATIENCE)
            self._control.sendall(struct.pack(">BQ?I", SET_CLIPBOARD, 1, True, len(data)) + data)
            if _read(self._control, 9)[0] != ACKNOWLEDGED:
                raise DeviceError("the phone did not take the text")

    def close(self) -> None:
        for stream in self._sockets:
            with suppress(OSError):
                stream.shutdown(socket.SHUT_RDWR)
            stream.close()
        self._server.close()


def _read(stream: socket.socket, count: int) -> bytes:
    data = bytearray()
    while len(data) < count:
        if not (piece := stream.recv(count - len(data))):
            raise EOFError("the connection closed")
        data += piece
    return bytes(data)

"""A phone's picture and sound, read from the sockets of scrcpy's server. It also has the clipboard."""

import io
import os
import re
import secrets
import shutil
import socket
import struct
import subprocess
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import av

from focusgui.core.choices import PhoneSound
from focusgui.core.errors import DeviceError, explain
from focusgui.core.media import CLIP_RATE
from focusgui.devices.android.adb import PATIENCE, Adb, adbutils, reaching
from focusgui.devices.tape import Tape
from focusgui.system.progress import note

# The protocol is scrcpy's own affair, so only the versions whose form we know are taken.
OLDEST, NEWEST = (2, 1), (4, 1)
INSTALL = "install scrcpy 2.1 to 4.1 from github.com/Genymobile/scrcpy, and put it on PATH"
REMOTE = "/data/local/tmp/focusgui-scrcpy.jar"
LONGER_SIDE = 1280  # pixels
SHARES_SOUND = (2, 6)  # from here on it has the `playback` source
GET_CLIPBOARD, SET_CLIPBOARD = 8, 9  # our messages
CLIPBOARD = 0  # the server's, which it leaves out where there is no text


class Install(NamedTuple):
    server: Path
    version: str  # as it prints it, which its server insists on; 2.2 has a "v" in front

    @property
    def release(self) -> tuple[int, ...]:
        return tuple(map(int, re.findall(r"\d+", self.version)[:2]))


def find_install() -> Install | None:
    """The server file of the user's scrcpy, in the places where scrcpy itself looks."""
    if not (program := shutil.which("scrcpy")):
        return None
    try:
        printed = subprocess.run(
            [program, "--version"], capture_output=True, text=True, timeout=PATIENCE
        ).stdout
    except (OSError, subprocess.TimeoutExpired) as error:
        raise DeviceError(f"{program} does not run: {explain(error)}; {INSTALL}") from error
    version, folder = re.search(r"scrcpy (v?\d+\.\d+\S*)", printed), Path(program).resolve().parent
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
            self._printed, self._stopped = deque[str](maxlen=200), threading.Event()
            threading.Thread(target=self._listen, daemon=True).start()
            try:
                self._video, self._audio, self._control = (self._connect(adb, scid) for _ in range(3))
                _read(self._video, 1 + 64)  # a dummy byte, and the phone's name
                if _read(self._video, 4) != b"h264":
                    raise DeviceError("it cannot capture this phone's screen")
                self.hears = _read(self._audio, 4) == b"\0raw"
            except (DeviceError, OSError, EOFError) as error:
                reason = self._complaint() or explain(error)
                self.close()
                raise DeviceError(f"scrcpy's server did not start: {reason}") from error
            except BaseException:
                self.close()
                raise
        if not self.hears:
            reason = self._complaint() or "scrcpy gets sound only from Android 11 or newer, unlocked"
            note(f"The agent cannot hear: {reason}")
        for work in (self._see, self._hear)[: 1 + self.hears]:
            tape.follow(work)

    def _listen(self) -> None:
        with suppress(OSError, ValueError):
            for line in self._server.conn.makefile(errors="replace"):
                self._printed.append(line.strip())
        self._stopped.set()

    def _complaint(self) -> str:
        """The server's own words on what went wrong."""
        self._stopped.wait(1)  # they come by another connection
        lines = [line for line in list(self._printed) if line and not re.match(r"at |\[server\] INFO", line)]
        return "; ".join(lines[:3]).replace("[server] ", "")

    def _connect(self, adb: Adb, scid: str) -> socket.socket:
        deadline = time.monotonic() + PATIENCE
        while True:
            try:
                self._sockets.append(
                    adb.device.create_connection(adbutils.Network.LOCAL_ABSTRACT, f"scrcpy_{scid}")
                )
                return self._sockets[-1]
            except adbutils.AdbError:  # the server is not listening yet
                if self._stopped.wait(0.1) or time.monotonic() > deadline:
                    raise DeviceError("it gave no reason; run `scrcpy` alone to see why") from None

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

    def swap_clipboard(self, text: str) -> str | None:
        """Return the text that it held, if any. The server acknowledges even what the phone did not take."""
        data, held = text.encode(errors="replace"), None
        with reaching("scrcpy's server"):
            self._control.settimeout(PATIENCE)
            self._control.sendall(
                struct.pack(">BxBQ?I", GET_CLIPBOARD, SET_CLIPBOARD, 1, False, len(data)) + data
            )
            while _read(self._control, 1)[0] == CLIPBOARD:
                held = _read(self._control, int.from_bytes(_read(self._control, 4))).decode(errors="replace")
            _read(self._control, 8)  # the rest of the acknowledgement
        return held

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

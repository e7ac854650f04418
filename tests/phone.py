"""A stand-in for a phone: an adb server that speaks the real protocol, with scrcpy's server behind it."""

import io
import queue
import shlex
import socketserver
import struct
import subprocess
import threading
import time
from contextlib import suppress
from functools import cache

import av
import numpy as np
from PIL import Image

TOUCHSCREEN = """add device {0}: /dev/input/event{0}
  name:     "virtio_input_multi_touch_{0}"
  events:
    ABS (0003): ABS_MT_SLOT           : value 0, min 0, max 9, fuzz 0, flat 0, resolution 0
                ABS_MT_POSITION_X     : value 0, min 0, max {1}, fuzz 0, flat 0, resolution 0
                ABS_MT_POSITION_Y     : value 0, min 0, max {2}, fuzz 0, flat 0, resolution 0
  input props:
    INPUT_PROP_DIRECT
"""
# Only the last one speaks.
INPUTS = 'add device 1: /dev/input/event0\n  name:     "keys"\n'
INPUTS += TOUCHSCREEN.format(2, 32767, 32767) + TOUCHSCREEN.format(3, 999, 1999)
NODE = "/dev/input/event3"


@cache
def split(command):
    """A real shell splits the words, so any quoting fault would show."""
    listed = subprocess.run(["sh", "-c", f"printf '%s\\0' {command}"], capture_output=True, check=True).stdout
    words = listed.decode().split("\0")[:-1]
    assert words == shlex.split(command)
    return words


class Phone(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Connection)
        self.devices = {"phone1": "device"}
        self.screen = Image.new("RGB", (360, 800), "white")
        self.commands, self.typed, self.pushed = [], "", b""
        self.answers = {"getevent -lp": INPUTS, "wm size": "Physical size: 360x800", "getprop": "34"}
        self.answers |= {"dumpsys display": "orientation=0", "settings get": "1"}
        self.events, self.frames, self.sounds = queue.SimpleQueue(), queue.SimpleQueue(), queue.SimpleQueue()
        self.scrcpy, self.streams, self.audio_codec = None, iter(("video", "audio", "control")), b"\0raw"
        self.clipboard, self.clipboard_works, self.server_error = None, True, ""
        self.idle = threading.Event()  # `uiautomator` waits for it
        self.idle.set()
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def inputs(self):
        return [words[1:] for words in self.commands if words[0] == "input"]

    def wait_for(self, word, count=1):
        """Until so many more commands with this word have come."""
        start, deadline = len(self.commands), time.monotonic() + 60
        while sum(word in words for words in self.commands[start:]) < count:
            assert time.monotonic() < deadline
            time.sleep(0.01)

    def show(self, colour, size=(360, 800)):
        self.screen = Image.new("RGB", size, colour)
        self.frames.put(self.screen)

    def beep(self):
        tone = 16384 * np.sin(2 * np.pi * 440 * np.arange(24000) / 48000)
        for piece in np.split(tone.astype("<i2").repeat(2), 25):
            self.sounds.put(piece.tobytes())

    def touch(self, start, end=None, seconds=0.05):
        """In fractions of the upright screen."""

        def report(*lines, at=None):
            axes = [
                f"EV_ABS ABS_MT_POSITION_{n} {int(v * s):08x}"
                for n, v, s in zip("XY", at or (), (1000, 2000), strict=False)
            ]
            for line in (*lines, *axes, "EV_SYN       SYN_REPORT           00000000"):
                self.events.put(line)

        report(
            "EV_ABS       ABS_MT_TRACKING_ID   00000007", "EV_KEY       BTN_TOUCH            DOWN", at=start
        )
        time.sleep(seconds)
        report(at=end)
        report("EV_ABS       ABS_MT_TRACKING_ID   ffffffff")


class Connection(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(OSError, ValueError):
            while self.answer(self.rfile.read(int(self.rfile.read(4), 16)).decode()):
                pass

    def block(self, text, status="OKAY"):
        self.wfile.write(f"{status}{len(text.encode()):04x}{text}".encode())

    def answer(self, request):
        phone, (service, _, rest) = self.server, request.partition(":")
        if request == "host:version":
            return self.block("0029")
        if request.startswith("host:devices"):
            return self.block("".join(f"{serial}\t{state}\n" for serial, state in phone.devices.items()))
        if request.startswith("host:tport:serial:"):
            return self.wfile.write(b"OKAY" + bytes(8))
        if service == "localabstract" and not (phone.scrcpy and f"scid={rest[7:]}" in phone.scrcpy):
            return self.block("closed", "FAIL")
        self.wfile.write(b"OKAY")
        {"shell": self.shell, "sync": self.sync, "localabstract": self.stream}[service](rest)

    def shell(self, command):
        phone, words = self.server, split(command)
        phone.commands.append(words)
        if words[:2] == ["input", "text"]:
            phone.typed += words[2].replace("%s", " ")
        elif words == ["input", "keyevent", "KEYCODE_ENTER"]:
            phone.typed += "\n"
        elif words == ["input", "keyevent", "KEYCODE_PASTE"]:
            phone.typed += phone.clipboard
        elif words[0] == "uiautomator":
            phone.idle.wait()
        answer = next((text for start, text in phone.answers.items() if command.startswith(start)), None)
        if answer is not None:
            self.wfile.write(answer.encode())
        elif words[0] == "screencap":
            phone.screen.save(file := io.BytesIO(), "png")
            self.wfile.write(file.getvalue())
        elif words[0] == "getevent":
            while words[2:] in ([], [NODE]):
                self.wfile.write(f"{'' if words[2:] else NODE + ': '}{phone.events.get()}\n".encode())
            self.rfile.read()
        elif "app_process" in words and phone.server_error:
            self.wfile.write(phone.server_error.encode())
        elif "app_process" in words:
            time.sleep(0.2)  # it is not listening at once
            phone.scrcpy = words
            self.rfile.read()

    def sync(self, _):
        while header := self.rfile.read(8):
            kind, length = struct.unpack("<4sI", header)
            data = b"" if kind == b"DONE" else self.rfile.read(length)
            self.server.pushed += data * (kind == b"DATA")
            self.wfile.write({b"STAT": b"STAT" + bytes(12), b"DONE": b"OKAY" + bytes(4)}.get(kind, b""))

    def packet(self, flags, data):
        self.wfile.write(struct.pack(">QI", flags, len(data)) + data)

    def stream(self, _):
        phone, kind = self.server, next(self.server.streams)
        if kind == "video":
            self.wfile.write(b"\0" + b"phone".ljust(64, b"\0") + b"h264")
            self.video(new="4.1" in phone.scrcpy)
        elif kind == "audio":
            self.wfile.write(phone.audio_codec)
            while True:
                self.packet(1, phone.sounds.get())
        while message := self.rfile.read(1):
            if message == b"\x08" and self.rfile.read(1) and phone.clipboard is not None:
                self.wfile.write(struct.pack(">BI", 0, len(text := phone.clipboard.encode())) + text)
            elif message == b"\x09":
                sequence, paste, length = struct.unpack(">Q?I", self.rfile.read(13))
                text = self.rfile.read(length).decode()
                phone.clipboard = text if phone.clipboard_works else phone.clipboard
                phone.typed += phone.clipboard if paste else ""
                self.wfile.write(struct.pack(">BQ", 1, sequence))

    def video(self, new):
        size, screen = None, self.server.screen
        self.wfile.write(b"" if new else struct.pack(">II", *screen.size))
        while True:
            if screen.size != size:
                size, encoder = screen.size, av.CodecContext.create("libx264", "w")
                encoder.width, encoder.height, encoder.pix_fmt = *size, "yuv420p"
                encoder.options = {"tune": "zerolatency", "flags": "global_header", "preset": "ultrafast"}
                encoder.open()
                self.wfile.write(struct.pack(">III", 1 << 31, *size) if new else b"")
                self.packet(1 << (62 if new else 63), encoder.extradata)
            for packet in encoder.encode(av.VideoFrame.from_image(screen)):
                self.packet(packet.is_keyframe << (61 if new else 62), bytes(packet))
            screen = self.server.frames.get()

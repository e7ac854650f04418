"""Stand-ins for hosted models, each of which refuses what its provider's documentation rules out."""

import base64
import io
import json
from collections import Counter
from http.server import BaseHTTPRequestHandler

import av
from PIL import Image


class Refusal(Exception):
    """Its message, and the parameter at fault."""


def require(condition, message, param=None):
    if not condition:
        raise Refusal(message, param)


def content(url):
    return io.BytesIO(base64.b64decode(url.partition(";base64,")[2], validate=True))


def openai(body, parts, kinds):
    """A reasoning model, which sees and cannot hear."""
    require(kinds.keys() <= {"text", "image_url"}, f"Invalid value among {sorted(kinds)}", "messages")
    require("max_tokens" not in body, "Use 'max_completion_tokens' instead", "max_tokens")
    require(body.get("temperature", 1) == 1, "Only the default (1) value is supported", "temperature")


def gemini(body, parts, kinds):
    require(kinds.keys() <= {"text", "image_url", "input_audio"}, "Invalid content part type")
    for sound in (part["input_audio"] for part in parts if "input_audio" in part):
        require(sound["format"] in ("wav", "mp3"), "Invalid audio format")
        require(base64.b64decode(sound["data"], validate=True).startswith(b"RIFF"), "Invalid audio")


def dashscope(body, parts, kinds):
    require(body.get("stream"), "This model only supports stream mode", "stream")
    require(len(kinds.keys() - {"text"}) <= 1, "Multiple inputs of different modalities are not supported")
    for part in parts:
        if "video_url" in part:
            with av.open(content(part["video_url"]["url"])) as video:
                require(video.duration >= 2 * av.time_base, "The video file is too short")
        if "image_url" in part:
            require(min(Image.open(content(part["image_url"]["url"])).size) > 10, "The image is too small")


def vllm(body, parts, kinds):
    require(kinds.keys() <= {"text", "image_url", "video_url", "input_audio"}, "Unknown part type")
    for video in (part["video_url"]["url"] for part in parts if "video_url" in part):
        with av.open(content(video)) as clip:
            require(len(list(clip.decode(video=0))) >= 2, "nframes should be at least 2")


def deaf_vllm(body, parts, kinds):
    require(not kinds["input_audio"], "At most 0 audio(s) may be provided in one prompt.")
    require(not kinds["video_url"], "At most 0 video(s) may be provided in one prompt.")


def hosted(rules, answer):
    """A handler class. `answer` gives a request's reply, or that and why it ended. `taken` logs them."""

    class Handler(BaseHTTPRequestHandler):
        taken = []

        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            parts = body["messages"][-1]["content"]
            try:
                rules(body, parts, Counter(part["type"] for part in parts))
            except Refusal as refusal:
                error = dict(zip(("message", "param"), refusal.args, strict=True))
                return self.reply(400, json.dumps({"error": error}))
            self.taken.append(body)
            said, reason = own if isinstance(own := answer(parts), tuple) else (own, "stop")
            if not body.get("stream"):
                choice = {"message": {"content": said}, "finish_reason": reason}
                return self.reply(200, json.dumps({"choices": [choice]}))
            pieces = [{"delta": {"content": letter}, "finish_reason": None} for letter in said]
            chunks = [[own] for own in pieces] + [[{"delta": {}, "finish_reason": reason}], []]
            events = [json.dumps({"choices": own}) for own in chunks] + ["[DONE]"]
            self.reply(200, "".join(f"data: {event}\n\n" for event in events), "text/event-stream")

        def reply(self, status, text, kind="application/json"):
            self.send_response(status)
            self.send_header("Content-Type", kind)
            self.end_headers()
            self.wfile.write(text.encode())

    return Handler

"""Unpack AndroidControl's shards, a record at a time and without TensorFlow, into the form of its export."""

import gzip
import hashlib
import json
import shutil
import struct
import zlib
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message, message_factory
from platformdirs import user_cache_path

from focusgui.core.errors import FocusError
from focusgui.system.files import inside, read_rows
from focusgui.system.outputs import new_folder
from focusgui.system.progress import note

EPISODES = "episodes.jsonl"
UNPACKING = 2  # raised with any change to what the cache holds
LARGEST_RECORD = 10**9  # bytes; an episode has a few dozen screenshots at most
# The fields that we use of tf.train.Example and of android_env's accessibility forest: name, number, type.
# A star marks a repeated field.
_SCHEMA = {
    "Example": "features 1 Features",
    "Features": "entries 1 *Entry",
    "Entry": "key 1 string, value 2 Feature",
    "Feature": "blobs 1 Blobs, numbers 3 Numbers",
    "Blobs": "values 1 *bytes",
    "Numbers": "values 1 *int64",
    "Forest": "windows 1 *Window",
    "Window": "bounds 1 Bounds, tree 11 Tree",
    "Tree": "nodes 1 *Node",
    "Node": "bounds 2 Bounds, description 4 bytes, text 7 bytes, visible 23 bool, children 25 *int32",
    "Bounds": "left 1 int32, top 2 int32, right 3 int32, bottom 4 int32",
}


@cache
def _messages() -> dict[str, Any]:
    file, field = descriptor_pb2.FileDescriptorProto(name="a.proto"), descriptor_pb2.FieldDescriptorProto
    for name, members in _SCHEMA.items():
        described = file.message_type.add(name=name)
        for member, number, kind in map(str.split, members.split(",")):
            label, kind = field.LABEL_REPEATED if kind[0] == "*" else field.LABEL_OPTIONAL, kind.lstrip("*")
            typed = {"type_name": kind} if kind in _SCHEMA else {"type": f"TYPE_{kind.upper()}"}
            described.field.add(name=member, number=int(number), label=label, **typed)
    return message_factory.GetMessages([file], descriptor_pool.DescriptorPool())


def unpack(shard: Path, folder: Path, media: bool) -> tuple[Path, Iterator[tuple[int, Any]]]:
    """The folder of the shard's screenshots, and its episodes. A shard is unpacked once, into the cache."""
    shard = inside(folder, shard.absolute())
    status = shard.stat()
    stamp = hashlib.sha256(f"{UNPACKING} {shard} {status.st_size} {status.st_mtime_ns}".encode()).hexdigest()[
        :16
    ]
    root = user_cache_path("focusgui") / "androidcontrol" / stamp
    if not root.exists():
        if not media:
            return root, enumerate(_episodes(shard, None), 1)
        root.parent.mkdir(parents=True, exist_ok=True)
        if shutil.disk_usage(root.parent).free < 3 * status.st_size:
            raise FocusError(f"{root.parent} has too little free space to unpack {shard}")
        note(f"Unpacking {shard.name} into {root}")
        with new_folder(root) as scratch, (scratch / EPISODES).open("w", encoding="utf-8") as file:
            file.writelines(json.dumps(episode) + "\n" for episode in _episodes(shard, scratch))
    return root, read_rows(root / EPISODES)


def _episodes(shard: Path, screenshots: Path | None) -> Iterator[dict[str, Any]]:
    try:
        for number, record in enumerate(_records(shard)):
            entries = _messages()["Example"].FromString(record).features.entries
            fields = {entry.key: entry.value.blobs.values or entry.value.numbers.values for entry in entries}
            names = [f"{number}-{step}.png" for step in range(len(fields["screenshots"]))]
            for name, picture in zip(names, fields["screenshots"], strict=True):
                if screenshots:
                    (screenshots / name).write_bytes(picture)
            yield {
                "episode_id": fields["episode_id"][0],
                "goal": fields["goal"][0].decode(),
                "screenshots": names,
                "screenshot_widths": list(fields["screenshot_widths"]),
                "screenshot_heights": list(fields["screenshot_heights"]),
                "accessibility_trees": [list(_elements(tree)) for tree in fields["accessibility_trees"]],
                "actions": [action.decode() for action in fields.get("actions", ())],
            }
    except (EOFError, gzip.BadGzipFile, zlib.error, struct.error, message.DecodeError, LookupError) as error:
        raise ValueError(f"it is cut short, or not a gzipped AndroidControl shard ({error})") from error


def _records(shard: Path) -> Iterator[bytes]:
    """Each is a length, a checksum, the payload and a checksum. gzip's own checksum covers them all."""
    with gzip.open(shard) as file:
        while header := file.read(12):
            length, _ = struct.unpack("<QI", header)
            if length > LARGEST_RECORD:
                raise ValueError(f"a record is past the limit of {LARGEST_RECORD:,} bytes")
            yield file.read(length)
            file.read(4)


def _elements(forest: bytes) -> Iterator[dict[str, Any]]:
    """The export has only the visible nodes with no children, or with words of their own.

    AgentCPM-GUI's scorer takes every window and node, so the others are given too, as hidden.
    """
    for window in _messages()["Forest"].FromString(forest).windows:
        yield from _hidden(window)
        for node in window.tree.nodes:
            if node.visible and (node.description or node.text or not node.children):
                text, description = (own.decode(errors="replace") for own in (node.text, node.description))
                yield {"text": text, "content_description": description, "bbox_pixels": _edges(node.bounds)}
            else:
                yield from _hidden(node)


def _hidden(part: Any) -> list[dict[str, Any]]:
    return [{"bbox_pixels": _edges(part.bounds), "is_visible": False}] if part.HasField("bounds") else []


def _edges(box: Any) -> dict[str, int]:
    return {"x_min": box.left, "y_min": box.top, "x_max": box.right, "y_max": box.bottom}

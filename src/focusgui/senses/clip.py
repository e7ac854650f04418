"""A clip as the regions that differ from its last frame: when, how they looked and where they went."""

from dataclasses import dataclass

import cv2
import numpy as np

from focusgui.core.media import CLIP_RATE, Clip, fitted
from focusgui.senses.layout import Boxes, components, sides

PIXELS = 96 * 192
NOISE = 20  # levels, of a codec
MOST_REGIONS, MOST_AT_ONCE = 8, 6
REGION = 12


@dataclass
class _Track:
    first: int  # frames
    last: int
    boxes: list[Boxes]
    colours: list[np.ndarray]  # as it looked, and how that differs from the last frame


def regions(clip: Clip) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """In time order: looks (n, REGION), seconds from start and end to the clip's end, and boxes in 0-1."""
    size = fitted(clip.frames[-1].size, PIXELS)
    frames = [
        cv2.resize(np.asarray(f.convert("RGB")), size, interpolation=cv2.INTER_AREA) for f in clip.frames
    ]
    tracks: list[_Track] = []
    for number, frame in enumerate(frames[:-1]):
        changed = (cv2.absdiff(frame, frames[-1]).max(2) > NOISE).astype(np.uint8)
        boxes = components(cv2.morphologyEx(changed, cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8)))
        for box in sorted(boxes[sides(boxes).prod(1) > 4], key=lambda box: -sides(box).prod())[:MOST_AT_ONCE]:
            place = np.s_[box[1] : box[3], box[0] : box[2]]
            now, end = (picture[place][changed[place] > 0].mean(0) / 255 for picture in (frame, frames[-1]))
            going = (
                t for t in tracks[-2 * MOST_AT_ONCE :] if t.last == number - 1 and _follows(t.boxes[-1], box)
            )
            if (track := next(going, None)) is None:
                tracks.append(track := _Track(number, number, [], []))
            track.last = number
            track.boxes.append(box)
            track.colours.append(np.concatenate([now - now.mean(), now - end]))
    kept = sorted(tracks, key=lambda t: len(t.boxes) * sides(t.boxes[0]).prod())[-MOST_REGIONS:]
    kept.sort(key=lambda track: (track.last, track.first))
    ago = (len(frames) - 1 - np.array([(t.first, t.last + 1) for t in kept]).reshape(-1, 2)) / CLIP_RATE
    places = np.array([np.median(track.boxes, 0) for track in kept]).reshape(-1, 4) / np.tile(size, 2)
    looks = np.array([_describe(track, min(size)) for track in kept]).reshape(-1, REGION)
    return looks.astype(np.float32), ago.astype(np.float32), places.astype(np.float32)


def _follows(before: Boxes, after: Boxes) -> bool:
    """It has about the same size, and has moved by less than that."""
    moved, size = np.abs(after - before).reshape(2, 2).max(0), sides(before)
    return bool((moved < 0.8 * size + 1).all() and (np.abs(sides(after) - size) < 0.5 * size + 2).all())


def _describe(track: _Track, side: int) -> np.ndarray:
    travel = np.tanh(4 * (track.boxes[-1] - track.boxes[0]).reshape(2, 2).mean(0) / side)
    return np.concatenate(
        [
            2 * np.mean(track.colours, 0),
            travel.clip(0),
            (-travel).clip(0),
            np.tanh(sides(track.boxes[0]) / side),
        ]
    )

"""Encoder outputs for recent media. A screenshot returns as history, and still frames repeat."""

import hashlib
import threading
from operator import attrgetter

import numpy as np
from cachetools import cachedmethod

CAPACITY = 128
_LOCK = threading.Lock()  # the senses listen in threads of their own


def _content(_owner: object, *media: object) -> object:
    return tuple((a.shape, hashlib.sha256(a.data).digest()) for a in map(np.ascontiguousarray, media))


# For a method whose owner has a cache, `recent`.
remembered = cachedmethod(attrgetter("recent"), _content, lambda _: _LOCK)

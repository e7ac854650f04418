"""Encoder outputs for recent media. A screenshot returns as history, and still frames repeat."""

import hashlib
from operator import attrgetter

import numpy as np
from cachetools import cachedmethod

CAPACITY = 128


def _content(_owner: object, *media: object) -> object:
    return tuple((a.shape, hashlib.sha256(a.data).digest()) for a in map(np.ascontiguousarray, media))


remembered = cachedmethod(attrgetter("recent"), _content)  # for a method whose owner has a cache, `recent`

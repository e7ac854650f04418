"""Makers' code imports much that we never run: speech decoders, trainers, video readers."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from importlib.machinery import ModuleSpec
from typing import Any
from unittest.mock import MagicMock, patch

from PIL import ImageFile


@contextmanager
def importing_without(*names: str) -> Iterator[dict[str, Any]]:
    """Let such code be imported and built with inert modules in the place of these."""
    inert = {name: MagicMock(__spec__=ModuleSpec(name, None)) for name in names}
    real = {name: sys.modules[name] for name in names if name in sys.modules}
    sys.modules.update(inert)
    try:
        # It also prints, parses the command line as its own, and tells Pillow to accept broken files.
        strict = patch.object(ImageFile, "LOAD_TRUNCATED_IMAGES", False)
        with redirect_stdout(sys.stderr), patch.object(sys, "argv", sys.argv[:1]), strict:
            yield inert
    finally:
        for name in names:
            del sys.modules[name]
        sys.modules.update(real)

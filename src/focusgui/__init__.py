"""Teach a frozen multimodal model to operate a phone or web page by sight and sound."""

import os

import lazy_loader

# Mirrors set the hub's timeout to years, to mean "never". Past 24 days, its HTTP client overflows.
if int(os.environ.get("HF_HUB_ETAG_TIMEOUT", 0)) > 86_400:
    os.environ["HF_HUB_ETAG_TIMEOUT"] = "86400"

# The names in __init__.pyi are imported on first use, so that `--help` and scoring never wait for torch.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

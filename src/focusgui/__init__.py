"""Teach a frozen multimodal model to operate a phone or web page by sight and sound."""

import lazy_loader

# The names in __init__.pyi are imported on first use, so that `--help` and scoring never wait for torch.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

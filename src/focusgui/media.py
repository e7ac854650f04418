"""Read and write an observation's pictures, clips and sound."""

from focusgui.core.media import Clip, Sound, read_clip, read_image, read_sound, write_clip, write_sound

__all__ = ["Clip", "Sound", "read_clip", "read_image", "read_sound", "write_clip", "write_sound"]

"""Speech from espeak-ng's shared library."""

import ctypes
from functools import cache

import av
import espeakng_loader
import numpy as np

from focusgui.core.media import SAMPLE_RATE, Sound

# From espeak-ng's speak_lib.h.
_SYNCHRONOUS, _RATE, _PITCH, _UTF8 = 2, 1, 3, 1
_Callback = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.POINTER(ctypes.c_short), ctypes.c_int, ctypes.c_void_p)


@cache
def _espeak() -> tuple[ctypes.CDLL, int]:
    library = ctypes.CDLL(espeakng_loader.get_library_path())
    return library, library.espeak_Initialize(_SYNCHRONOUS, 0, espeakng_loader.get_data_path().encode(), 0)


def speak(text: str, voice: str, words_per_minute: int, pitch: int) -> Sound:
    """`pitch` is 0-100, with 50 as the voice's own."""
    library, rate = _espeak()
    chunks = []

    @_Callback
    def collect(samples: ctypes._Pointer[ctypes.c_short], count: int, _events: int) -> int:
        chunks.append(ctypes.string_at(samples, 2 * count))
        return 0

    library.espeak_SetSynthCallback(collect)
    if library.espeak_SetVoiceByName(voice.encode()):
        raise RuntimeError(f"espeak-ng has no voice {voice}")
    library.espeak_SetParameter(_RATE, words_per_minute, 0)
    library.espeak_SetParameter(_PITCH, pitch, 0)
    library.espeak_ng_SetRandSeed(ctypes.c_long(1))  # it seeds its breath noise from the clock
    data = text.encode()
    library.espeak_Synth(data, ctypes.c_size_t(len(data) + 1), 0, 0, 0, _UTF8, None, None)
    frame = av.AudioFrame.from_ndarray(np.frombuffer(b"".join(chunks), np.int16)[None], "s16", "mono")
    frame.sample_rate = rate
    pieces = av.AudioResampler("flt", "mono", SAMPLE_RATE).resample(frame)
    sound = np.concatenate([piece.to_ndarray()[0] for piece in pieces])
    return (sound / np.abs(sound).max()).astype(np.float32)

"""Input past these is refused at once. Each is well above real use."""

PIXELS = 40_000_000  # of a screenshot or a frame; an 8K screen has 33 million
MEDIA_SECONDS = 1800  # of a clip or sound, of which only the end is used
MEDIA_FRAMES = 120 * MEDIA_SECONDS
TEXT_CHARACTERS = 100_000  # of a goal with its history, and of text to type
INDEX_BYTES = 2 * 10**9  # of one JSON file

# Where a run stops, unless it is told otherwise.
MAX_STEPS = 50
MAX_WAIT = 1800.0  # seconds
MIN_CONFIDENCE = 0.4

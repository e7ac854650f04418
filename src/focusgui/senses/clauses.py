"""How a sentence is built, by its punctuation and capitals. Each function gives a value for each word."""

import numpy as np

QUOTES = '"“”«»「」『』《》'
STOPS, WIDE_STOPS = ",.;:!?-–", "，。；：！？、—"  # the first part clauses only before a space


def quoted(text: str, spans: np.ndarray) -> np.ndarray:
    """An apostrophe is no quote inside a word, or where none is open and it ends one."""
    inside, opened = np.zeros(len(spans), bool), False
    for place, (start, _) in enumerate(spans):
        before, own, after = list(f" {text} "[start : start + 3])
        apostrophe = before.isalpha() and (after.isalpha() or not opened)
        mark = own in QUOTES or (own in "'‘’" and not apostrophe)
        opened ^= mark
        inside[place] = opened and not mark
    return inside


def names(text: str, spans: np.ndarray) -> np.ndarray:
    """Quoted words, numbers, and capitalised words inside a sentence."""
    ends = np.concatenate([[0], spans[:-1, 1]])
    written = [
        text[start:stop].isdigit()
        or (text[start].isupper() and stop > start + 1 and end > 0 and text[end - 1] not in ".!?")
        for (start, stop), end in zip(spans, ends, strict=False)
    ]
    return np.array(written, bool) | quoted(text, spans)


def parts(text: str, spans: np.ndarray, joining: np.ndarray) -> np.ndarray:
    """The number of each word's clause. One ends at a stop, or before a `joining` word such as "then"."""
    numbers, number, said, stopped = np.zeros(len(spans), int), 0, 0, False
    for place, ((start, stop), inside) in enumerate(zip(spans, quoted(text, spans), strict=True)):
        if text[start].isalnum():
            if (stopped and said) or (joining[place] and said > 1 and not inside):
                number, said = number + 1, 0
            said, stopped = said + (not joining[place]), False
        elif not inside:
            stopped |= text[start] in WIDE_STOPS or (text[start] in STOPS and text[stop : stop + 1].isspace())
        stopped |= text[stop : stop + 1] == "\n" and not inside
        numbers[place] = number
    return numbers


def blanked(text: str, spans: np.ndarray, named: np.ndarray) -> str:
    """These words, with an X for each run of names, and without quotes or outer punctuation."""
    kept, end, blanking = "", spans[0, 0] if len(spans) else 0, False
    for (start, stop), name in zip(spans.tolist(), named, strict=True):
        kept += text[end:stop] if not name else "" if blanking else f"{text[end:start]}X"
        end, blanking = stop, name
    return kept.replace("'X'", "X").translate(dict.fromkeys(map(ord, QUOTES))).strip(f" '{STOPS}{WIDE_STOPS}")

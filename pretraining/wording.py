"""Seeded words: labels, made-up values, and goals from the grammar in `words.toml`."""

import re
import tomllib
from collections.abc import Sequence
from pathlib import Path
from random import Random
from string import ascii_letters

from faker import Faker

WORDS = tomllib.loads(Path(__file__).with_name("words.toml").read_text("utf-8"))
DEEDS, FIELDS = WORDS["deeds"], WORDS["fields"]
_CHOICE = re.compile(r"\(([^()]*\|[^()]*)\)")
_fake = Faker()


class Words(Random):
    def part(self, key: str, /, **slots: str) -> str:
        return self.one(WORDS["goals"][key], **slots)

    def one(self, pattern: str, /, **slots: str) -> str:
        """One of the texts that a pattern allows. A slot that is not given is a part of the grammar."""
        text = f"({pattern}|{pattern})"
        while _CHOICE.search(text):
            text = _CHOICE.sub(lambda found: self.choice(found[1].split("|")), text)
        _fake.seed_instance(self.random())
        text = re.sub("#", lambda _: str(self.randrange(10)), text)
        text = _fake.parse(re.sub("~", lambda _: self.choice(ascii_letters), text))
        return re.sub(r"{(\w+)}", lambda own: slots.get(own[1]) or self.part(own[1], **slots), text)

    def several(self, pattern: str, count: int) -> list[str]:
        """At most so many, no two of them spelt alike."""
        found = {(text := self.one(pattern)).lower(): text for _ in range(3 * count)}
        return list(found.values())[:count]

    def labels(self, count: int) -> list[str]:
        """Either an application's usual ones, or names of one sort."""
        if self.chance(0.45):
            return self.sample(WORDS["labels"].split("|"), count)
        case = self.choice([capital, capital, str, str.title])
        return list(map(case, self.several(self.choice(WORDS["names"].split("|")), count)))

    def chance(self, share: float) -> bool:
        return self.random() < share


class Speaker(Words):
    """The author of one goal, who has one way of writing names."""

    def __init__(self, seed: str) -> None:
        super().__init__(seed)
        self.quotes, self.lower = self.choice(["", "", "", '"', '"', "'"]), self.chance(0.15)

    def name(self, text: str) -> str:
        return self.value(text.lower() if self.lower and not self.quotes else text)

    def value(self, text: str) -> str:
        return self.quotes + text + self.quotes

    def listed(self, texts: Sequence[str]) -> str:
        return self.choice([" and ", " and ", ", "]).join(filter(None, [", ".join(texts[:-1]), texts[-1]]))

    def goal(self, clauses: Sequence[str]) -> str:
        text = clauses[0] + "".join(self.part("then") + clause for clause in clauses[1:])
        commands = not re.match(r"(the|my|is|do|we|which|there|when|once|as|for|in|on)\b|[^a-z]", text)
        text = " ".join((self.part("polite") * commands + text).split())
        return (text if self.chance(0.2) else capital(text)) + "." * (self.chance(0.4) and text[-1] != "?")


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]

"""Pages with something to type or to choose."""

from collections.abc import Iterator
from html import escape

from benchmarks.demonstrator import Replace
from pretraining.errand import Click, Errand
from pretraining.kit import Kit, line, tag
from pretraining.wording import FIELDS, WORDS, Speaker


def value_of(kit: Kit, field: str, but: str = "") -> str:
    if "options" in FIELDS[field]:
        return kit.choice([own for own in FIELDS[field]["options"].split("|")[not but :] if own != but])
    return kit.one(FIELDS[field].get("value", "on"))


def entering(field: str, value: str, filled: bool = False) -> list[Click | str]:
    if "options" in FIELDS[field]:
        return [Click(field), Click(f"{field}/{value}")]
    return [Click(field), Replace(value) if filled else value]


def called(s: Speaker, field: str, label: str) -> str:
    return s.choice([label.lower(), label.lower(), label, s.one(FIELDS[field]["called"])])


def details(s: Speaker, values: dict[str, str], labels: dict[str, str]) -> str:
    """What follows a noun: " from Oslo with the code X"."""
    text, listing = "", False
    for field, value in values.items():
        if "by" in FIELDS[field] and s.chance(0.6):
            text, listing = f"{text} {s.one(FIELDS[field]['by'], value=s.value(value))}", False
        else:
            pair = s.part("pair", field=called(s, field, labels[field]), value=s.value(value))
            text, listing = text + s.one(" and |, " if listing else " with | with |, | using ") + pair, True
    return text


def _buttons(kit: Kit, label: str) -> str:
    own = [kit.button(label, "submit", kit.reaction(), primary=kit.chance(0.7))]
    own += [kit.choice([kit.button, kit.link])(kit.one(WORDS["cancel"]))] * kit.chance(0.4)
    return line(*kit.sample(own, len(own)))


def _submit(s: Speaker, label: str) -> str:
    return s.part("submit", it=s.name(label))


def form(kit: Kit) -> Iterator[Errand]:
    """A goal that says what the form is for implies sending it."""
    purpose = kit.choice(WORDS["forms"])
    fields, button = purpose["fields"].split(), kit.one(purpose["button"])
    fields = kit.sample(fields, min(len(fields), kit.randint(2, 3 + 2 * kit.roomy)))
    labels = {field: kit.one(FIELDS[field]["labels"]) for field in sorted(fields, key="password".__eq__)}
    html = kit.page({"main": kit.title() * kit.chance(0.5) + kit.form(labels, {}) + _buttons(kit, button)})

    def asked(s: Speaker) -> list[str]:
        if manner == "purpose" and kit.busy and s.chance(0.2):  # a value as an adjective: "a Paris trip"
            (_, first), *rest = values.items()
            start, _, noun = s.one(purpose["goal"]).rpartition(" ")
            if start and "user" not in values and noun.endswith(("s", "flight", "train", "trip")):
                return [f"{start} {first} {noun}" + details(s, dict(rest), labels)]
        if manner == "purpose":
            return [s.one(purpose["goal"]) + details(s, values, labels)] + [_submit(s, button)] * s.chance(
                0.2
            )
        slots = [{"field": called(s, own, labels[own]), "value": s.value(values[own])} for own in values]
        if manner == "set":
            return [s.part("set", **own) for own in slots]
        if kit.busy and s.chance(0.3):
            pairs = [s.part("pair", **own) for own in slots]
            clauses = [
                s.one("enter |type |put ")
                + s.listed(pairs)
                + s.one("| (in|into) the (form|fields|boxes|text boxes)")
            ]
        elif s.chance(0.3):
            clauses = [s.one("enter |fill in |type ") + s.listed([s.part("pair", **own) for own in slots])]
        else:
            keys = ("option" if "options" in FIELDS[own] else "fill" for own in values)
            clauses = [s.part(key, **own) for key, own in zip(keys, slots, strict=True)]
        return clauses + [_submit(s, button)] * (manner == "sent")

    for manner in kit.sample(["purpose", "purpose", "sent", "sent", "filled", "set"], 2):
        chosen = kit.sample(
            fields, min(len(fields), kit.randint(2, 3) if manner == "purpose" else kit.randint(1, 2))
        )
        values = {field: value_of(kit, field) for field in chosen}
        moves = [move for own in values.items() for move in entering(*own)]
        yield Errand(html, moves + [Click("submit")] * (manner != "filled"), asked)


def single(kit: Kit) -> Iterator[Errand]:
    """One field: for any text, for a search, or for a value that stands in a table."""
    use, button = kit.choice(["write", "write", "search", "search", "copy"]), kit.one(WORDS["submit"])
    facts = {
        kit.one(own["labels"]): kit.one(own["value"])
        for own in kit.sample(list(FIELDS.values()), 6)
        if "value" in own
    }
    if use == "search":
        sent, hint = (
            kit.choice(["", "icon", "button"]),
            kit.one("Search|Search...|Find|What are you looking for?|"),
        )
        go = kit.deed("search", sent, kit.one("Search|Go|Find"), "submit", "go('elsewhere')") if sent else ""
        bar = line(
            kit.icon("search") * (not sent), tag("div", kit.entry("field", hint=hint), look="x-grow"), go
        )
        body = (
            tag("form", bar, onsubmit="go('elsewhere')") + kit.filler() + line(*map(kit.link, kit.labels(3)))
        )
    else:
        entry, table = kit.entry("field"), kit.table([escape(a), escape(b)] for a, b in facts.items())
        entry = tag("div", entry, style=f"max-width: {kit.randint(8, 24)}em; margin: var(--gap) 0")
        body = (table if use == "copy" else kit.filler()) + entry + _buttons(kit, button)
    html = kit.page({"main": body})
    for label, fact in list(facts.items())[:2]:
        text, submits = fact if use == "copy" else kit.one(WORDS["names"]), kit.chance(0.7)
        if use == "search":
            moves = [Click("field"), *([text, Click("submit")] if sent == "button" else [text + "\n"])]
            yield Errand(html, moves, lambda s: [s.part("search", value=s.value(text))])
        else:
            yield Errand(
                html,
                [Click("field"), text] + [Click("submit")] * submits,
                lambda s: (
                    [s.part(use, value=s.value(text), it=s.name(label))] + [_submit(s, button)] * submits
                ),
            )


def choices(kit: Kit) -> Iterator[Errand]:
    """Boxes to tick, one of several, a list that drops down, or settings to turn on and off."""
    how, labels = (
        kit.choice(["checkbox", "checkbox", "radio", "select", "switch"]),
        kit.labels(kit.randint(3, 7)),
    )
    on, button = {own: how == "switch" and kit.chance(0.5) for own in labels}, kit.one(WORDS["submit"])
    last, labels = how == "switch" and kit.chance(0.7), [own for own in labels if own != button]
    if how == "select":
        body = line(tag("div", kit.entry("list", options=labels)))
    else:
        body = "".join(
            kit.box(own, "radio" if how == "radio" else "checkbox", on[own], last) for own in labels
        )
    html = kit.page(
        {"main": kit.title() * kit.chance(0.4) + body + _buttons(kit, button) * (how != "switch")}
    )

    def asked(s: Speaker) -> list[str]:
        names = s.listed(list(map(s.name, own)))
        key = {"select": "option", "switch": "off" if on[own[0]] else "on"}.get(how, "check")
        return [s.part(key, it=names, value=names, field="options")] + [_submit(s, button)] * submits

    for _ in range(3):
        count = min(len(labels), kit.randint(1, 4)) if how == "checkbox" else 1
        own, submits = kit.sample(labels[how == "select" :], count), how != "switch" and kit.chance(0.7)
        moves = [Click("list"), Click(f"list/{own[0]}")] if how == "select" else list(map(Click, own))
        yield Errand(html, moves + [Click("submit")] * submits, asked)

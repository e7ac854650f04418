"""Pages on which a goal says what to click: by its name, meaning, place or colour, or by a spoken word."""

from collections.abc import Iterator, Sequence
from html import escape

from pretraining.errand import Click, Errand, Hear
from pretraining.kit import STYLES, Kit, line, tag
from pretraining.wording import DEEDS, WORDS, Speaker

KINDS = {
    "buttons": "button",
    "links": "link",
    "prose": "link",
    "tabs": "tab",
    "rows": "item",
    "cards": "card",
}


def group(kit: Kit, how: str, labels: Sequence[str], does: str) -> str:
    def plain(text: str, *more: str, **options: str) -> str:
        return tag("div", tag("div", escape(text)), *more, key=text, does=does, **options)

    def detail() -> str:
        return tag("div", escape(kit.one(pattern)), look="x-faint") * detailed

    pattern, detailed, pictured = kit.choice(WORDS["details"].split("|")), kit.chance(0.5), kit.chance(0.4)
    match how:
        case "buttons" | "links":
            own = [getattr(kit, KINDS[how])(text, text, does) for text in labels]
            return line(*own) if kit.chance(0.6) else "".join(line(one) + kit.filler() for one in own)
        case "prose":
            words = (" ".join(kit.several("{{word}}", kit.randint(1, 5))) for _ in labels)
            return tag("p", *(f"{a} {kit.link(b, b, does)}. " for a, b in zip(words, labels, strict=True)))
        case "tabs":
            return line(
                *(plain(text, style="padding: var(--gap)") for text in labels),
                style="border-bottom: 1px solid",
            )
        case "cards":
            return line(*(plain(text, detail(), look="x-card") for text in labels))
    icons = (kit.icon(kit.choice(list(DEEDS))) * pictured for _ in labels)
    rows = (plain(text, detail(), look="x-grow") for text in labels)
    end = kit.icon(kit.choice(["next", "more", "star"])) if kit.extra() else ""
    return "".join(line(*own, end, look="x-row") for own in zip(icons, rows, strict=True))


def named(kit: Kit) -> Iterator[Errand]:
    """One target, or several in turn. In a long list it must be scrolled to, or is not there."""
    stays, long = kit.chance(0.4), kit.chance(0.25)
    does, kinds, parts = kit.reaction(stays), dict[str, str](), list[str]()
    for how in kit.sample(list(KINDS), 1 if long else kit.randint(1, 2 + kit.roomy)):
        labels = [
            own for own in kit.labels(kit.randint(14, 24) if long else kit.randint(2, 6)) if own not in kinds
        ]
        if labels and kit.chance(0.25):  # a longer label that has a shorter one in it
            labels.insert(kit.randrange(len(labels)), f"{kit.choice(labels)} {kit.one('{{word}}')}")
        kinds |= dict.fromkeys(labels, KINDS["rows" if long else how])
        parts += [
            kit.title() * kit.chance(0.3),
            group(kit, "rows" if long else how, labels, does),
            kit.filler(),
        ]
    parts.insert(kit.randrange(len(parts)), line(kit.entry("field")) * (field := kit.chance(0.25)))
    html = kit.page({"main": "".join(parts)})
    for _ in range(3 if long else 5):
        own = kit.sample(list(kinds), min(len(kinds), kit.choice([1, 2, 2, 3]) if stays and not long else 1))
        yield Errand(
            html,
            list(map(Click, own)),
            lambda s: [s.part("named", it=s.name(it), kind=kinds[it]) for it in own],
        )
    if field:
        yield Errand(html, [Click("field")], lambda s: [s.part("focus")])
    if kit.chance(0.25) and (absent := kit.labels(1)[0]).lower() not in html.lower():
        yield Errand(html, [], lambda s: [s.part("named", it=s.name(absent), kind="button")], possible=False)


def toolbar(kit: Kit) -> Iterator[Errand]:
    """A goal says what is to happen, or what the icon shows."""
    deeds, how = kit.sample(list(DEEDS), kit.randint(4, 12)), kit.choice(["icon"] * 5 + ["button", "link"])
    does, cut = kit.reaction(stays=kit.chance(0.8)), kit.randrange(len(deeds))
    own = [kit.deed(deed, how, kit.one(DEEDS[deed]["labels"]), deed, does) for deed in deeds]
    look = f"font-size: {kit.uniform(1, 1.4):.2f}em; justify-content: {kit.one('start|end|space-between')}"
    middle = kit.filler() + group(kit, kit.choice(list(KINDS)), kit.several("{{city}}|{{name}}", 3), "")
    html = kit.page({"main": line(*own[cut:], style=look) + middle + line(*own[:cut], style=look)})

    def asked(s: Speaker) -> list[str]:
        if how == "icon" and s.chance(0.5):
            return [s.part("icon", it=s.one(DEEDS[deed]["called"]))]
        return [s.one(DEEDS[deed].get("alone") or DEEDS[deed]["on"], it=s.one("this|it|the page|this item"))]

    for deed in kit.sample(deeds, min(7, len(deeds))):
        yield Errand(html, [Click(deed)], asked)


def placed(kit: Kit) -> Iterator[Errand]:
    """By its place in a list, or by its colour."""
    does = kit.reaction()
    if kit.chance(0.7):
        how, labels = (
            kit.choice(["rows", "rows", "links", "buttons", "cards", "tabs"]),
            kit.labels(kit.randint(3, 6)),
        )
        html = kit.page({"main": kit.title() * kit.chance(0.6) + group(kit, how, labels, does)})
        for label, nth in [*zip(labels[:-1], WORDS["ordinals"], strict=False), (labels[-1], "last")]:
            yield Errand(html, [Click(label)], lambda s: [s.part("nth", nth=s.one(nth), kind=KINDS[how])])
        return
    colours, kind = (
        kit.sample(list(STYLES["colours"]), kit.randint(3, 6)),
        kit.one("square|circle|box|swatch"),
    )
    side = f"width: {kit.uniform(1.4, 4):.1f}em; aspect-ratio: 1; border-radius: {50 * (kind == 'circle')}%"
    side += f"; border: {kit.choice([0, 1])}px solid #444; background: "
    own = (tag("div", key=name, does=does, style=side + STYLES["colours"][name]) for name in colours)
    html = kit.page({"main": kit.title() + line(*own) + kit.filler()})
    for colour in colours:
        yield Errand(html, [Click(colour)], lambda s: [s.part("colour", it=colour, kind=kind)])


def nested(kit: Kit) -> Iterator[Errand]:
    """Behind a tab, a folding section or a menu's page. A goal may leave out which."""
    kind, does = kit.choice(["tab", "section", "menu", "folder"]), kit.reaction()
    places = kit.labels(kit.randint(2, 4))
    inside = {place: [own for own in kit.labels(kit.randint(2, 4)) if own not in places] for place in places}
    how = kit.choice(["rows", "links", "prose", "buttons"])
    panes = [group(kit, how, inside[place], does) for place in places]
    if kind in ("tab", "menu"):
        make = kit.choice([kit.link, kit.button])
        bar = line(*(make(place, place, f"go({n})") for n, place in enumerate(places)))
        views = {
            str(n): (bar if kind == "tab" else kit.title(places[n])) + own for n, own in enumerate(panes)
        }
        html = kit.page({"main": bar + kit.filler()} | views)
    else:
        sign, look = kit.choice(["▸ ", "+ ", ""]), kit.choice(["x-card", ""])
        heads = (
            tag("div", sign + escape(own), key=own, does=f"flip({n + 1})", look=look)
            for n, own in enumerate(places)
        )
        folds = (
            tag("div", own, data_part=n + 1, hidden=True, style="margin-left: 1.5em")
            for n, own in enumerate(panes)
        )
        html = kit.page({"main": "".join(map(str.__add__, heads, folds, strict=True))})
    for place in kit.sample(places, len(places)):
        if not inside[place]:
            continue
        it = kit.choice(inside[place])
        if kind != "menu" and kit.chance(0.35):
            moves = [*map(Click, places[: places.index(place) + 1]), Click(it)]
            search = (
                "(|(look through|open|go through) the {kind}s (to|and) )(find|look for) {it}(| and click it)"
            )
            yield Errand(html, moves, lambda s: [s.one(search, it=s.name(it), kind=kind)])
        else:
            moves = [Click(place), Click(it)]
            yield Errand(
                html, moves, lambda s: [s.part("under", it=s.name(it), place=s.name(place), kind=kind)]
            )


def spoken(kit: Kit) -> Iterator[Errand]:
    """A voice names the target, or says when to act."""
    how, labels = kit.choice(["buttons", "rows", "cards"]), kit.sample(WORDS["labels"].split("|"), 5)
    html = kit.page({"main": group(kit, how, labels, kit.reaction())})
    label, other = kit.sample(labels, 2)
    word = kit.one("{{safe_color_name}}|{{day_of_week}}|{{month_name}}|{{country}}").split()[0]
    said = Hear(kit.one(WORDS["goals"]["spoken"], it=label))
    yield Errand(html, [said, Click(label)], lambda s: [s.part("heard", kind=KINDS[how])])
    talk = [Hear(kit.one("{{sentence}}")) for _ in range(kit.randint(0, 2))]
    deed = "(click|tap|press) {it}"
    yield Errand(
        html,
        [*talk, Hear(kit.one("{{word}} {{word}} ") + word), Click(other)],
        lambda s: [s.part("when", word=s.name(word), deed=s.one(deed, it=s.name(other)))],
    )

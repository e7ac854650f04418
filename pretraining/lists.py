"""Lists whose rows have buttons of their own, and messages that are opened first."""

from collections.abc import Iterator
from html import escape

from pretraining.errand import Click, Errand
from pretraining.kit import Kit, line, tag
from pretraining.wording import DEEDS, WORDS, Speaker

ON_ROWS = [name for name, own in DEEDS.items() if "on" in own]
PEOPLE = "{{first_name}}", "{{first_name}} {{last_name}}", "@{{user_name}}"


def confirmation(kit: Kit, name: str, does: str) -> str:
    yes = kit.button(kit.one(WORDS["agree"]), "agree", f"shut(this); {does}", primary=kit.chance(0.6))
    no = kit.choice([kit.button, kit.link])(kit.one(WORDS["refuse"]))
    return kit.dialog("sure", kit.one(WORDS["sure"], it=name), yes, no)


def rows(kit: Kit) -> Iterator[Errand]:
    """In a table, a list or a feed. Some of a row's deeds may be in its menu."""
    layout, how = kit.choice(["table", "list", "list", "feed"]), kit.one("icon|icon|icon|button|link|both")
    people = layout == "feed" or kit.chance(0.3)
    count, detail = kit.randint(3, 11), kit.choice([*WORDS["details"].split("|"), "{{sentence}}"])
    names = kit.several(kit.choice(PEOPLE), count) if people else kit.labels(count)
    kind = kit.one("post|message|comment|email|review" if people else "item|row|entry|file|task")
    deeds = list(dict.fromkeys(["delete"] * kit.chance(0.5) + kit.sample(ON_ROWS, kit.randint(1, 4))))
    shown = kit.sample(deeds, min(len(deeds), 3 if how == "icon" else 1 + kit.wide))
    labels = {deed: kit.one(DEEDS[deed]["labels"]) for deed in deeds}
    tucked, asks, does = [own for own in deeds if own not in shown], kit.chance(0.4), kit.reaction(stays=True)

    def tools(row: int) -> str:
        def tool(deed: str, how: str, first: str = "") -> str:
            effect = ("flip('sure')" if asks else f"drop({row})") if deed == "delete" else does
            return kit.deed(deed, how, labels[deed], f"{row}/{deed}", first + effect)

        menu = tag(
            "div",
            *(line(tool(own, "link", "shut(this);")) for own in tucked),
            look="x-menu",
            data_part=row,
            hidden=True,
        )
        more = tag("div", kit.icon("more", f"{row}/more", f"flip({row})"), menu, style="position: relative")
        return line(
            *(tool(own, how) for own in shown), more * bool(tucked), style="margin: 0; flex-wrap: nowrap"
        )

    cells = [(escape(name), escape(kit.one(detail)), tools(n + 1)) for n, name in enumerate(names)]
    if layout == "table":
        body = kit.table(cells, ["Name", "Details", "Actions"] * kit.chance(0.6), kit.extra())
    else:
        bold, body = kit.one("b|span"), ""
        for row, (name, text, own) in enumerate(cells, 1):
            inside = tag(bold, name), tag("div", text, look="x-faint"), own * (layout == "feed")
            body += line(
                tag("div", *inside, look="x-grow"), own * (layout == "list"), look="x-row", data_row=row
            )
    body = kit.title() * kit.chance(0.5) + body

    def asked(s: Speaker) -> list[str]:
        it = s.part("authored" if people else "row", it=s.name(names[row - 1]), kind=kind)
        it = f"the {s.one(WORDS['ordinals'][row - 1])} {kind}" if counted else it
        return [
            s.part("beside", it=it, deed=s.name(labels[deed]))
            if s.chance(0.25)
            else s.one(DEEDS[deed]["on"], it=it)
        ]

    for row in kit.sample(range(1, len(names) + 1), min(len(names), 4)):
        deed, counted = kit.choice(deeds), row < 4 and kit.chance(0.2)
        moves = [Click(f"{row}/more")] * (deed in tucked) + [Click(f"{row}/{deed}")]
        html = kit.page({"main": body + confirmation(kit, names[row - 1], f"drop({row})")})
        yield Errand(html, moves + [Click("agree")] * (asks and deed == "delete"), asked)


def messages(kit: Kit) -> Iterator[Errand]:
    """Open one, and then answer it, send it on, or do something else with it."""
    names, how = kit.several(kit.choice(PEOPLE), kit.randint(3, 7)), kit.one("icon|both|both|button|link")
    kind, subjects = (
        kit.one("message|email|mail|note"),
        [escape(kit.one("{{bs}}|{{sentence}}")) for _ in names],
    )
    deeds = ["reply", "forward", *kit.sample(["delete", "archive", "star", "download"], kit.randint(0, 2))]
    labels = {deed: kit.one(DEEDS[deed]["labels"]) for deed in [*deeds, "send"]}
    inbox, listed = kit.title(kit.one("Inbox|Messages|Mail|Chats")), deeds[2:] * kit.extra()
    for name, subject in zip(names, subjects, strict=True):
        text = tag("b", escape(name)), tag("div", subject, look="x-faint")
        icons = (kit.icon(own, f"{name}/{own}", "mark(this)") for own in listed)
        inbox += line(
            tag("div", *text, key=name, does="go('open')", look="x-grow" * kit.busy), *icons, look="x-row"
        )
    tools = line(
        *(
            kit.deed(own, how, labels[own], own, f"go('{own if own in deeds[:2] else 'main'}')")
            for own in deeds
        )
    )
    send = line(kit.deed("send", kit.one("icon|button|button"), labels["send"], "send", "go('main')"))
    area = tag(
        "textarea",
        key="text",
        look=kit.classes.get("input", ""),
        rows=3,
        spellcheck="false",
        style="width: 90%",
    )
    order, to = kit.choice([1, -1]), kit.one("To|To:|Recipient")

    def asked(s: Speaker) -> list[str]:
        it = s.part("authored", it=name, kind=kind)
        if deed in deeds[:2]:
            return [s.part(deed, it=it, name=name, value=f'"{text}"' if deed == "reply" else text)]
        return [s.one(DEEDS[deed]["on"], it=it)]

    for name in kit.sample(names, 2):
        deed, subject = kit.choice(deeds[:2] + deeds), subjects[names.index(name)]
        text = kit.one(
            "{{sentence}}|{{bs}}|{{word}}" if deed == "reply" else "{{first_name}}|{{first_name}}|{{email}}"
        )
        letter = kit.title(name) + tag("p", subject) + kit.filler()
        answer = line(to, tag("span", escape(name))) + area
        onward = line(to, tag("div", kit.entry("text"))) + tag("p", subject)
        pairs = {"open": (letter, tools), "reply": (answer, send), "forward": (onward, send)}
        html = kit.page({"main": inbox} | {view: "".join(own[::order]) for view, own in pairs.items()})
        moves = [Click(f"{name}/{deed}")] if deed in listed else [Click(name), Click(deed)]
        yield Errand(html, moves + [Click("text"), text, Click("send")] * (deed in deeds[:2]), asked)

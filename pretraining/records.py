"""Applications that keep records. A goal names a change, and leaves out the way there and the saving."""

from collections.abc import Iterator
from html import escape
from itertools import zip_longest
from typing import Any

from pretraining.errand import Click, Errand
from pretraining.forms import called, details, entering, value_of
from pretraining.kit import Kit, line, tag
from pretraining.lists import confirmation
from pretraining.wording import DEEDS, FIELDS, WORDS, Speaker


class Section:
    """One kind of record: its list, and a form for each."""

    def __init__(self, kit: Kit, sort: dict[str, Any]) -> None:
        self.kit, self.label = kit, kit.one(sort["labels"])
        self.nouns = sort["called"].replace("{label}", self.label.lower()[:-1])
        self.names = [own.title() for own in kit.several(sort["name"], kit.randint(4, 12))]
        fields = sort["fields"].split()
        fields = sorted(kit.sample(fields, kit.randint(3, 3 + 2 * kit.roomy)), key=fields.index)
        self.labels = {"name": kit.one("Name|Name|Title")} | {
            own: kit.one(FIELDS[own]["labels"]) for own in fields
        }
        self.values = {
            name: {own: value_of(kit, own, "?") for own in fields} | {"name": name} for name in self.names
        }
        self.grouped = next((own for own in fields if "options" in FIELDS[own]), None)
        self.adding = kit.one("Add|New|Create|+ Add|+ New") + f" {kit.one(self.nouns)}" * kit.chance(0.6)
        self.opens, self.sought = kit.one("name|name|name|icon|link"), kit.one("icon|button|button")
        self.save, self.delete = (
            kit.one("Save|Save|Save changes|Update|Submit|Apply|OK"),
            kit.one("Delete|Remove"),
        )
        self.others = kit.sample(
            ["Cancel", "Back", "Save as draft", "Duplicate", "Preview"], kit.randint(0, 2)
        )
        self.columns, self.turn = fields[: 1 + 2 * kit.wide], kit.choice([1, -1])
        self.hint, self.tool = kit.one("Search|Search...|"), kit.choice([kit.button, kit.link])
        self.boxes, self.heading = kit.extra(), ""
        if kit.extra():
            self.others += [kit.one("Save and (close|continue|new|add another)|Save a copy")]
        if self.grouped and kit.extra():
            self.heading = kit.one("Filter|Filters|By {it}|{it}|Show", it=self.labels[self.grouped].lower())
        self.bulk = kit.one("Bulk actions|Actions|With selected|Sort by") if kit.extra(0.4) else ""

    def listing(self, only: str = "") -> str:
        """With `only`, the rows that have that text."""
        kit, rows, found = self.kit, [], "go('found')"
        for name, values in self.values.items():
            first = kit.link(name, name, "go('edit')") if self.opens == "name" else escape(name)
            last = [kit.deed("edit", self.opens, "Edit", name, "go('edit')")] if self.opens != "name" else []
            rows += [[first, *(escape(values[own]) for own in self.columns), *last]] * (only in str(values))
        top = line(
            tag("div", kit.title(self.label), look="x-grow"), self.tool(self.adding, "add", "go('new')")
        )
        go = kit.deed("search", self.sought, "Search", "search", found)
        search = tag("form", line(tag("div", kit.entry("query", hint=self.hint)), go), onsubmit=found)
        options = FIELDS[self.grouped]["options"].split("|") if self.grouped else []
        filters = [kit.link(own, f"only/{own}", found) for own in ["All", *options] if options]
        filters[:0] = [tag("b", self.heading)] * bool(self.heading)
        table = kit.table(rows, [self.labels[own] for own in ["name", *self.columns]], self.boxes)
        if self.bulk:
            table = line(tag("div", kit.entry("", options=[self.bulk])), kit.button("Apply")) + table
        if not kit.wide:
            return top + search + line(*filters) + table
        both = tag("div", table, look="x-grow"), tag("div", *map(line, filters))
        return top + search + line(*both[:: self.turn], style="align-items: start")

    def form(self, name: str) -> str:
        kit = self.kit
        save = kit.button(
            self.save, "save", f"go('{self.label}'); say('{kit.one(WORDS['toast'])}')", primary=True
        )
        delete = self.tool(self.delete, "delete", "flip('sure')") * bool(name)
        buttons = line(*[save, *map(kit.button, self.others), delete][:: self.turn])
        sure = confirmation(kit, name, f"go('{self.label}')") if name else ""
        return (
            kit.title(name or self.adding) + kit.form(self.labels, self.values.get(name, {})) + buttons + sure
        )


def records(kit: Kit) -> Iterator[Errand]:
    sections = [Section(kit, own) for own in kit.sample(WORDS["records"], kit.randint(2, 3))]
    links = [kit.link(own.label, own.label, f"go('{own.label}')") for own in sections]
    links += map(
        kit.link, kit.sample(["Settings", "Reports", "Help", "Log out", "Dashboard"], kit.randint(0, 2))
    )
    menu = "".join(map(line, links)) if kit.wide else line(*links)
    home, indexed = (
        kit.title(kit.one("Welcome|Dashboard|Overview|Administration")) + kit.filler(),
        kit.chance(0.5),
    )
    shortcuts = indexed and kit.extra(0.8) and (kit.one("Add|New|Create"), kit.one("Edit|Manage|Change|View"))
    for link, label in zip_longest(links, (own.label for own in sections)) if indexed else ():
        tools = []
        if shortcuts:
            tools += [kit.deed("add", "both", shortcuts[0], f"add/{label}", "go('new')")]
            tools += [kit.deed("edit", "both", shortcuts[1])]
        home += line(tag("div", link, look="x-grow"), *tools, look="x-row", style="max-width: 30em")
    for deed in kit.sample(["add", "delete", "change", "change", "change", "filter", "find"], 3):
        own = sections[0] if kit.chance(0.7) else kit.choice(sections)
        name, values, only = kit.choice(own.names), dict[str, str](), ""
        fields = [field for field in own.labels if field != "name"]
        moves: list[Click | str] = [Click(name)]
        if deed == "add":
            typed = [field for field in fields if "value" in FIELDS[field]]
            values = {
                field: value_of(kit, field) for field in kit.sample(typed, min(len(typed), kit.randint(0, 2)))
            }
            name = kit.one(
                next(sort["name"] for sort in WORDS["records"] if own.label in sort["labels"])
            ).title()
            moves = [
                Click("add"),
                *(move for pair in ({"name": name} | values).items() for move in entering(*pair)),
            ]
        elif deed == "delete":
            moves += [Click("delete"), Click("agree")]
        elif deed == "change" and "called" not in FIELDS[field := kit.choice(fields)]:
            values, moves = {field: ""}, [*moves, Click(own.labels[field])]
        elif deed == "change":
            more = [other for other in fields if other != field and "value" in FIELDS[other]][
                : kit.chance(0.3)
            ]
            values = {field: value_of(kit, field, own.values[name][field]) for field in [field, *more]}
            moves += [move for pair in values.items() for move in entering(*pair, filled=True)]
        elif deed == "filter" and own.grouped:
            moves = [Click(f"only/{(only := own.values[name][own.grouped])}")]
        else:
            deed, only = "find", kit.choice(name.split())
            moves = [Click("query"), only + "\n"]
        moves += [Click("save")] * (deed in ("add", "change"))
        start = kit.choice(["home", "home", "home", own.label])
        other = kit.choice([one for one in sections if one is not own]).label
        way = [Click(other, stray=True)] * kit.chance(0.2) + [Click(own.label)] if start == "home" else []
        if shortcuts and way and deed == "add":
            way, moves[0] = [], Click(f"add/{own.label}")
        views = {one.label: one.listing() for one in sections} | {
            "found": own.listing(only),
            "new": own.form(""),
        }
        views["edit"] = own.form(name) if deed != "add" else ""
        side = tag("div", menu, style="padding-right: 2em")
        views = {
            view: line(
                side,
                tag("div", html, look="x-grow" * kit.wide, style="width: 100%"),
                style="align-items: start",
            )
            for view, html in views.items()
        } | {"home": home + menu * (not indexed)}
        yield Errand(
            kit.page(views, start=start), way + moves, lambda s: [_asked(s, own, deed, name, values, only)]
        )


def _asked(s: Speaker, own: Section, deed: str, name: str, values: dict[str, str], only: str) -> str:
    slots = {
        "kind": s.one(own.nouns),
        "kinds": own.label.lower(),
        "it": s.value(name),
        "value": s.value(only),
    }
    if deed == "add":
        return s.part("add", **slots | {"details": details(s, values, own.labels) or " "})
    if deed in ("filter", "find"):
        return s.part(deed, **slots, field=own.labels[own.grouped or "name"].lower())
    slots["it"] = s.part("row", **slots)
    if deed == "delete":
        return s.one(DEEDS["delete"]["on"], **slots) + s.one("||| from the {kinds}| for good", **slots)
    (field, value), *more = values.items()
    if not value:
        return s.one(FIELDS[field]["says"], **slots, field=own.labels[field].lower())
    slots |= {"field": called(s, field, own.labels[field]), "value": s.value(value)}
    text = (
        s.one(FIELDS[field]["says"], **slots)
        if "says" in FIELDS[field] and s.chance(0.4)
        else s.part("change", **slots)
    )
    return text + "".join(
        s.part("also", field=called(s, key, own.labels[key]), value=s.value(it)) for key, it in more
    )

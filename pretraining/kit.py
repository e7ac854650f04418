"""One application's look, and its elements as HTML. An element's `key` is how an errand names it."""

import base64
import colorsys
import re
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from html import escape
from pathlib import Path

from pretraining.wording import DEEDS, FIELDS, WORDS, Words, capital

STYLES = tomllib.loads(Path(__file__).with_name("styles.toml").read_text())


def tag(name: str, /, *inside: str, key: str = "", does: str = "", look: str = "", **more: object) -> str:
    """`does` is a script for a click, and `look` the classes."""
    given = {"data-key": key, "onclick": does, "class": look} | more
    attributes = (f' {own.replace("_", "-")}="{escape(str(value))}"' for own, value in given.items() if value)
    return f"<{name}{''.join(attributes)}>{''.join(inside)}</{name}>"


def line(*inside: str, look: str = "", **more: object) -> str:
    return tag("div", *inside, look=f"x-line {look}", **more)  # type: ignore[arg-type]


def icon_files(folder: Path, deed: str) -> list[Path]:
    return [path for name in DEEDS[deed]["icons"].split() if (path := folder / f"{name}.svg").exists()]


class Kit(Words):
    def __init__(self, modules: Path, seed: str, large: bool, busy: bool) -> None:
        """A `busy` application has more around each thing: boxes in its rows, tools, and other ways there."""
        super().__init__(seed)
        self.busy = busy
        self.modules, self.classes = modules, self.choice(STYLES["frameworks"])
        *self.size, self.zoom = self.choice([own for own in STYLES["windows"] if own[2] < 1.5 or not large])
        self.wide, self.roomy = self.size[0] / self.zoom > 700, self.size[1] / self.zoom > 500
        self.icons = modules / self.choice(STYLES["icons"])
        self.tint = "#" + bytes(int(255 * own) for own in colorsys.hls_to_rgb(self.random(), 0.4, 0.6)).hex()
        self.labelled = self.choice(["above", "above", "above", "left", "left", "table", "inside", "below"])
        self.colon, self.drawn = ":" * self.chance(0.3), dict[str, str]()
        self.header = self._header() if self.chance(0.75 if self.roomy else 0.2) else ""
        self.aside = self._clutter(column=True) if self.wide and self.chance(0.5) else ""
        self.footer = self._clutter(column=False) if self.roomy and self.chance(0.5) else ""
        self.elsewhere = self.title() + self.filler() + line(*map(self.link, self.labels(self.randint(1, 4))))
        self.margin = f"{self.choice([0, 0, 2, 8]) * self.roomy}em {self.choice([0, 0, 10]) * self.wide}% 0"
        self.direction = self.one("row|row-reverse")

    def extra(self, share: float = 0.6) -> bool:
        return self.busy and self.chance(share)

    def head(self) -> str:
        sheet = self.classes.get("sheet")
        dark = "dark" in self.classes and self.chance(0.3)
        font = self.choice(STYLES["fonts"])
        file = self.modules / f"@fontsource/{font}/files/{font}-latin-400-normal.woff2"
        family = self.choice(["own", "own", "Liberation Sans", "Liberation Sans", "DejaVu Sans", "serif"])
        data = base64.b64encode(file.read_bytes()).decode()
        scheme = "dark" if dark else self.classes.get("scheme", "light")
        return f"""<!doctype html><html {self.classes["dark"] if dark else ""}>
            <style>{(self.modules / sheet).read_text("utf-8") if sheet else ""}</style><style>
            @font-face {{ font-family: own; src: url(data:;base64,{data}) }}
            body, button, input, select {{ font-family: {family} }}
            html {{ zoom: {self.zoom}; color-scheme: {scheme} !important; --tint: {self.tint};
              --gap: {self.uniform(0.25, 0.9):.2f}em; --round: {self.choice([0, 4, 10])}px;
              --rule: {self.choice([0, 1, 1])}px solid #8885;
              --veil: {self.choice(["#0008", "#fffc", "#0003", "Canvas"])} }}
            </style>{Path(__file__).with_name("page.html").read_text()}"""

    def button(self, text: str, key: str = "", does: str = "", primary: bool = False) -> str:
        look = self.classes.get("primary" if primary else "button", "")
        return tag("button", escape(text), key=key, does=does, look=look, type="button")

    def link(self, text: str, key: str = "", does: str = "") -> str:
        return tag("a", escape(text), key=key, does=does, href="#")

    def icon(self, deed: str, key: str = "", does: str = "") -> str:
        if deed not in self.drawn:
            folders = [self.icons, *(self.modules / own for own in STYLES["icons"])]
            found = (icon_files(folder, deed) for folder in folders)
            svg = re.sub("<!--.*?-->", "", self.choice(next(filter(None, found))).read_text(), flags=re.S)
            self.drawn[deed] = svg.strip()
        return tag("span", self.drawn[deed], key=key, does=does, look="x-icon", style="fill: currentColor")

    def deed(self, deed: str, how: str, label: str, key: str = "", does: str = "") -> str:
        """As an icon, a button, a link, or both an icon and words."""
        if how == "both":
            return tag("span", self.icon(deed), " ", label, key=key, does=does, style="white-space: nowrap")
        return self.icon(deed, key, does) if how == "icon" else getattr(self, how)(label, key, does)

    def box(self, label: str, kind: str = "checkbox", on: bool = False, last: bool = False) -> str:
        own = tag("input", key=label, look=self.classes.get("check", ""), type=kind, name=kind, checked=on)
        if last:
            return line(tag("span", escape(label), look="x-grow"), own, look="x-row")
        return tag("div", tag("label", own, " ", escape(label)))

    def entry(self, key: str, value: str = "", options: Sequence[str] = (), hint: str = "") -> str:
        if options:
            own = (
                tag("option", escape(text), key=f"{key}/{text}", selected=text == value) for text in options
            )
            return tag("select", *own, key=key, look=self.classes.get("select", ""))
        kind, look = "password" if key == "password" else "text", self.classes.get("input", "")
        return tag("input", key=key, look=look, type=kind, value=value, placeholder=hint, spellcheck="false")

    def form(self, labels: Mapping[str, str], values: Mapping[str, str]) -> str:
        """Of the fields that `labels` names."""
        rows = []
        for key, label in labels.items():
            options = FIELDS[key].get("options", "").split("|") if "options" in FIELDS[key] else ()
            inside = self.labelled == "inside" and not (values or options)
            own, text = self.entry(key, values.get(key, ""), options, label * inside), label + self.colon
            if "called" not in FIELDS[key]:
                rows.append(self.box(label, on=True))
            elif self.labelled == "left":
                rows.append(line(tag("div", text, style="width: 7em"), tag("div", own), look="x-row"))
            elif self.labelled == "table":
                rows.append(tag("table", tag("tr", tag("th", text, style="width: 7em"), tag("td", own))))
            else:
                parts = [tag("div", text * (not inside)), own][:: -1 if self.labelled == "below" else 1]
                rows.append(tag("div", *parts, style="margin-bottom: var(--gap); max-width: 26em"))
        return tag("form", *rows, look=self.classes.get("form", ""))

    def table(self, rows: Iterable[Sequence[str]], head: Sequence[str] = (), boxes: bool = False) -> str:
        if boxes:  # for selecting several rows
            box = tag("input", type="checkbox", look=self.classes.get("check", ""))
            rows, head = [[box, *row] for row in rows], head and [box, *head]
        cells = [tag("tr", *(tag("td", own) for own in row), data_row=n + 1) for n, row in enumerate(rows)]
        top = tag("thead", tag("tr", *(tag("th", own, style="text-align: left") for own in head))) * bool(
            head
        )
        look = self.classes.get("table", "")
        return tag("table", top, tag("tbody", *cells), look=look, style="width: 100%", border=int(not look))

    def dialog(self, part: str, text: str, *buttons: str) -> str:
        inside = tag("div", tag("p", escape(text)), line(*self.sample(buttons, len(buttons))))
        return tag("div", inside, look="x-dialog", data_part=part, hidden=True)

    def title(self, text: str = "") -> str:
        return tag("h3", escape(text or self.labels(1)[0]), style="font-size: 1.3em; margin: var(--gap) 0")

    def filler(self) -> str:
        """Something that no goal is about."""
        return tag("p", escape(self.one("{{sentence}}|{{bs}}|" + WORDS["details"]))) * self.chance(0.5)

    def reaction(self, stays: bool = False) -> str:
        """To an errand's last click. Pages differ in how much they show of it."""
        toast = f"say('{self.one(WORDS['toast'])}')"
        return self.choice(["0", "mark(this)", toast, *["leave(this)"] * (0 if stays else 3)])

    def page(self, views: Mapping[str, str], start: str = "") -> str:
        """The first view shows, unless another is the `start`."""
        start, views = start or next(iter(views)), {**views, "elsewhere": self.elsewhere}
        shown = (tag("div", own, data_view=name, hidden=name != start) for name, own in views.items())
        main = tag("div", *shown, look="x-main", style=f"margin: {self.margin}")
        body = tag("div", main, self.aside, style=f"display: flex; flex-direction: {self.direction}")
        return self.header + body + self.footer + tag("div", id="toast")

    def _clutter(self, column: bool) -> str:
        texts = self.several("{{word}}|{{job}}|{{country}}|" + WORDS["details"], self.randint(2, 6))
        make = self.choice([self.link, self.link, self.button, lambda text: tag("span", escape(text))])
        own = [make(capital(text)) for text in texts]
        inside = "".join(map(line, own)) if column else line(*own)
        return tag("div", inside, style="padding: var(--gap); background: #8881; " + "width: 11em" * column)

    def _header(self) -> str:
        links = [tag("span", escape(own)) for own in self.several("{{word}}", self.randint(0, 3) * self.wide)]
        name = tag("b", escape(self.one("{{last_name}}|{{company}}|{{domain_word}}")), look="x-grow")
        colours = self.choice([f"background: {self.tint}; color: white", "border-bottom: 1px solid #888"])
        if self.extra():
            links += map(self.icon, self.sample(["user", "bell", "help", "settings", "menu", "theme"], 2))
        return line(name, *links, style=f"margin: 0; padding: var(--gap); {colours}")

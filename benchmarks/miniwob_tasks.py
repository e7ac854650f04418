"""Scripted experts for MiniWoB++ (Farama Foundation, MIT licence), from the `miniwob` wheel."""

import re
from collections.abc import Callable, Iterator
from itertools import count, takewhile

from demonstrator import Element, Move

Fields = dict[str, str]  # what a page with crowd workers' goals says that they mean
Moves = Iterator[Move]


def quoted(goal: str) -> list[str]:
    return re.findall(r'"(.*?)"', goal)


def click_link(page: Element, goal: str, _: Fields) -> Moves:
    yield page(".alink", quoted(goal)[0])


def click_dialog_2(page: Element, goal: str, _: Fields) -> Moves:
    [label] = quoted(goal)
    yield page(".ui-dialog-titlebar button") if label == "x" else page(".ui-dialog-buttonset button", label)


def click_checkboxes(page: Element, goal: str, _: Fields) -> Moves:
    names = goal.removeprefix("Select ").rpartition(" and click")[0].split(", ")
    yield from (page("label", name) for name in names if name != "nothing")
    yield page("#subbtn")


def login_user(page: Element, goal: str, _: Fields) -> Moves:
    user, password = quoted(goal)
    yield from (page("#username"), user, page("#password"), password, page("#subbtn"))


def multi_orderings(page: Element, goal: str, _: Fields) -> Moves:
    [values] = re.findall(r"for (.*) movies directed by (.*) from year (\d+)", goal)
    for label, value in zip(("Genre", "Director", "Year"), values, strict=True):
        yield from (page("tr", label)("input"), value)
    yield page(".final")


def read_table(page: Element, goal: str, _: Fields) -> Moves:
    [key] = re.findall("value of (.*) into", goal)
    yield from (page("#tt"), page("tr", key)("td", index=1).get("innerText"), page("#subbtn"))


def social_media(page: Element, goal: str, _: Fields) -> Moves:
    post, [label] = page(".media", re.findall("@[^,]*", goal)[0]), quoted(goal)
    if label in ("Reply", "Retweet", "Like"):
        yield post(f".{label.lower()}")
    else:
        item = {"Mute": "menu-user", "Block": "block-user"}.get(label, label.split()[0].lower())
        yield from (post(".more"), post(f"li.{item}"))


def email_inbox_nl_turk(page: Element, _: str, fields: Fields) -> Moves:
    mail, task = page("#main .email-thread", fields["by"]), fields["task"]
    if task in ("delete", "star"):
        yield mail(".trash" if task == "delete" else ".star")
        return
    field, text = ("#reply-text", "message") if task == "reply" else ("#forward .forward-sender", "to")
    yield from (mail(".email-left"), page(f".email-{task}"), page(field), fields[text], page(f"#send-{task}"))


def click_tab_2(page: Element, goal: str, _: Fields) -> Moves:
    link = page(".alink", quoted(goal)[0])
    yield from (page("#area li a", index=tab) for tab in (1, 2) if link.get() is None)
    yield link


def search_engine(page: Element, goal: str, _: Fields) -> Moves:
    sheet, place = divmod(int(re.findall(r"(\d)\w\w search", goal)[0]) - 1, 3)
    yield from (page("#search-text"), quoted(goal)[0], page("#search"))
    if sheet:
        yield page("#pagination a", str(sheet + 1))
    yield page(".search-title", index=place)


def choose_list(page: Element, goal: str, _: Fields) -> Moves:
    [name] = re.findall("Select (.*) from the list", goal)
    if page("select").get("value") != name:
        yield from (page("select"), page("option", name))
    yield page("button")


def use_autocomplete(page: Element, goal: str, _: Fields) -> Moves:
    start, end, *__ = *quoted(goal), ""
    yield from (page("#tags"), start)
    items = (page(".ui-autocomplete").get("innerText") or "").splitlines()
    yield page(".ui-autocomplete li", next((item for item in items if item.endswith(end)), ""))
    yield page("#subbtn")


def click_button(page: Element, goal: str, _: Fields) -> Moves:
    yield page("#area button", quoted(goal)[0])


def click_button_sequence(page: Element, _: str, __: Fields) -> Moves:
    yield from (page("#subbtn"), page("#subbtn2"))


def click_checkboxes_soft(page: Element, goal: str, _: Fields) -> Moves:
    groups = page.browser.evaluate("frames[0].SYNONYMS")
    for word in re.findall("similar to (.*) and click", goal)[0].split(", "):
        labels = (page("label", other) for group in groups if word in group for other in group)
        yield next(label for label in labels if label.get())
    yield page("#subbtn")


def click_collapsible_2(page: Element, goal: str, _: Fields) -> Moves:
    link = page(".alink", quoted(goal)[0])
    yield from (page("#area h3", index=section) for section in range(3) if link.get() is None)
    yield link


def click_color(page: Element, goal: str, _: Fields) -> Moves:
    yield page(f"#area [data-color={goal.split()[3]}]")


def click_widget(page: Element, goal: str, _: Fields) -> Moves:
    yield page(f"[data-type={quoted(goal)[0]}]")


def enter_text_dynamic(page: Element, goal: str, _: Fields) -> Moves:
    yield from (page("#tt"), quoted(goal)[0], page("#subbtn"))


def email_inbox_forward_nl_turk(page: Element, goal: str, fields: Fields) -> Moves:
    return email_inbox_nl_turk(page, goal, fields | {"task": "forward"})


def login_user_popup(page: Element, goal: str, _: Fields) -> Moves:
    for field, text in zip((page("#username"), page("#password")), quoted(goal), strict=True):
        yield field
        if (cancel := page("#popup-cancel")).get():
            yield from (cancel, field)
        yield text
    yield page("#subbtn")


def multi_layouts(page: Element, goal: str, _: Fields) -> Moves:
    [values] = re.findall(r"for (.*) movies directed by (.*) from year (\d+)", goal)
    rows = [page("#area :is(p, .row, tr, .field, .ui-entry)", index=index) for index in range(3)]
    for label, value in zip(("Genre", "Director", "Year|Date"), values, strict=True):
        yield from (next(row for row in rows if re.search(label, row.get("innerText")))("input"), value)
    yield page("#area :is(button, .final, .ui-submit)")


def navigate_tree(page: Element, goal: str, _: Fields) -> Moves:
    name, shut = page("#tree span", quoted(goal)[0]), page(".expandable > span")
    while name.get() is None and shut.get():
        yield shut
    yield name


def social_media_all(page: Element, goal: str, _: Fields) -> Moves:
    posts = (page(".media", re.findall(r"@\S*", goal)[0], index) for index in count())
    yield from (post(f".{quoted(goal)[0].lower()}") for post in takewhile(Element.get, posts))
    yield page("#submitRow button")


def _named(*experts: Callable[[Element, str, Fields], Moves]) -> dict[str, Callable[..., Moves]]:
    return {expert.__name__.replace("_", "-"): expert for expert in experts}


TUNING = _named(
    click_link,
    click_dialog_2,
    click_checkboxes,
    login_user,
    multi_orderings,
    read_table,
    social_media,
    email_inbox_nl_turk,
    click_tab_2,
    search_engine,
    choose_list,
    use_autocomplete,
)
# No choice in the model's design may rest on these.
HELD_OUT = _named(
    click_button,
    click_button_sequence,
    click_checkboxes_soft,
    click_collapsible_2,
    click_color,
    click_widget,
    enter_text_dynamic,
    email_inbox_forward_nl_turk,
    login_user_popup,
    multi_layouts,
    navigate_tree,
    social_media_all,
)

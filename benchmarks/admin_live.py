"""Django's admin in Chromium: record scripted demonstrations, or run adapters live, judged by its data."""

import argparse
import copy
import tomllib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from random import Random

from faker import Faker

import bookshop
import focusgui
from demonstrator import Element, Move, Replace, Task, attempt, demonstrate, served
from focusgui import Browser
from focusgui.datasets import writer

GOALS = tomllib.loads(Path(__file__).with_name("bookshop_goals.toml").read_text())
UNRELATED = GOALS.pop("unrelated")
WORDINGS = {"train": slice(6), "dev": slice(6, 8), "test": slice(8, 12)}


def start(browser: Browser, url: str, kind: str, split: str, number: int) -> Task:
    rng, fake = Random(f"{kind} {split} {number}"), Faker()
    fake.seed_instance(rng.random())
    bookshop.fill(rng, fake)
    browser.evaluate("localStorage.clear()")
    browser.visit(url)
    wanted, page = copy.deepcopy(bookshop.tables()), Element(browser)
    book, customer = (
        rng.choice([row for row in wanted["Book"] if row["in_stock"]]),
        rng.choice(wanted["Customer"]),
    )
    new = {
        "name": f"{fake.unique.first_name()} {fake.unique.last_name()}",
        "email": fake.email(),
        "city": fake.city(),
        "price": rng.randint(61, 99),
        "year": rng.randint(1900, 1949),
        "genre": rng.choice([genre for genre in bookshop.GENRES if genre != book["genre"]]),
    }
    word, check = rng.choice(customer["name"].split()), "true"
    save = page("[name=_save]")
    books, customers = page(".model-book th a"), page(".model-customer th a")
    to_book, to_customer = (
        [books, page("tbody a", book["title"])],
        [customers, page("tbody a", customer["name"])],
    )

    def change(row: dict[str, object], *fields: str) -> list[Move]:
        row.update({field: new[field] for field in fields})
        return [move for field in fields for move in (page(f"#id_{field}"), Replace(new[field]))]

    moves: list[Move]
    match kind:
        case "add_customer":
            wanted["Customer"].append({"name": new["name"], "email": new["email"], "city": ""})
            moves = [page(".model-customer .addlink"), page("#id_name"), new["name"]]
            moves += [page("#id_email"), new["email"], save]
        case "delete_book":
            wanted["Book"].remove(book)
            moves = [*to_book, page(".deletelink"), page("#content [type=submit]")]
        case "set_price":
            moves = [*to_book, *change(book, "price"), save]
        case "price_and_year":
            moves = [*to_book, *change(book, "year", "price"), save]
        case "sold_out":
            book["in_stock"], moves = False, [*to_book, page("#id_in_stock"), save]
        case "set_genre":
            book["genre"], moves = (
                new["genre"],
                [*to_book, page("#id_genre"), page("option", new["genre"]), save],
            )
        case "filter_genre":
            moves = [books, page("#changelist-filter a", new["genre"])]
            check = f"location.search === '?genre__exact={new['genre']}'"
        case "find_customer":
            moves = [customers, page("#searchbar"), f"{word}\n"]
            check = f"location.pathname.endsWith('/customer/') && location.search === '?q={word}'"
        case "move_customer":
            moves = [*to_customer, *change(customer, "city"), save]
        case _:
            moves, check = [page(".theme-toggle")], "localStorage.theme === 'dark'"
    wordings = GOALS[kind][WORDINGS[split]]
    goal = wordings[number % len(wordings)].format(
        **new, title=book["title"], customer=customer["name"], word=word
    )
    return Task(goal, moves, lambda: bookshop.tables() == wanted and browser.evaluate(check))


def demonstrations(browser: Browser, url: str, split: str, episodes: int) -> Iterator[writer.Demonstration]:
    for kind in GOALS:
        for number in range(episodes):
            made = demonstrate(browser, kind, f"{split}{number}", start(browser, url, kind, split, number))
            assert made, f"the script failed on {kind}"
            yield made


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=["record", "run"])
    parser.add_argument("folders", nargs="+", help="the new dataset, or the adapters")
    parser.add_argument("--split", choices=list(WORDINGS), required=True)
    parser.add_argument("--episodes", type=int, default=10, help="of each of the ten tasks")
    parser.add_argument("--size", type=int, nargs=2, default=[1280, 800])
    args = parser.parse_args()
    with (
        served(bookshop.application) as site,
        Browser(url := f"{site}admin/", viewport=tuple(args.size)) as browser,
    ):
        if args.job == "record":
            writer.write(Path(args.folders[0]), demonstrations(browser, url, args.split, args.episodes))
            return
        for folder in args.folders:
            agent, total, unrelated = focusgui.Agent.from_pretrained(folder), Counter[str](), Counter[str]()
            for kind in GOALS:
                own = Counter[str]()
                for number in range(args.episodes):
                    own.update(attempt(browser, agent, start(browser, url, kind, args.split, number)))
                print(f"{kind} {own['finished']} of {args.episodes}", flush=True)
                total += own
            for number, goal in enumerate(UNRELATED):
                task = start(browser, url, "switch_theme", args.split, number)
                unrelated.update(attempt(browser, agent, task._replace(goal=goal)))
            print(folder, dict(total), f"acted on {unrelated['acted']} of {len(UNRELATED)} unrelated goals")


if __name__ == "__main__":
    main()

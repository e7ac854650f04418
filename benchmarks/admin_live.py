"""Django's admin in Chromium: record scripted demonstrations, or test adapters live, judged by its data.

`serve` writes the suite file and keeps the site up, for `focusgui test`. `run` does both for each adapter.
"""

import argparse
import copy
import json
import tempfile
import threading
import tomllib
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

from faker import Faker

import bookshop
import focusgui
from demonstrator import MOST_STEPS, Element, Move, Replace, Task, attempt, demonstrate, served
from focusgui import Browser, Outcome
from focusgui.core.policy import Policy
from focusgui.datasets import writer
from focusgui.suites.junit import TaskResult

GOALS = tomllib.loads(Path(__file__).with_name("bookshop_goals.toml").read_text())
UNRELATED = GOALS.pop("unrelated")
WORDINGS = {"train": slice(6), "dev": slice(6, 8), "test": slice(8, 12)}


Key = tuple[str, str, int]  # a task's kind, split and number


class Case(NamedTuple):
    goal: str
    moves: list[Move]
    wanted: bookshop.Tables
    check: str  # of the page, in JavaScript


def prepare(kind: str, split: str, number: int, page: Element = Element(None)) -> Case:  # noqa: B008 (frozen)
    """Fill the tables for this task. Its moves need a `page` with a browser."""
    rng, fake = Random(f"{kind} {split} {number}"), Faker()
    fake.seed_instance(rng.random())
    bookshop.fill(rng, fake)
    wanted = copy.deepcopy(bookshop.tables())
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
    return Case(goal, moves, wanted, check)


def start(browser: Browser, url: str, key: Key) -> Task:
    case = prepare(*key, Element(browser))
    browser.evaluate("localStorage.clear()")
    browser.visit(url)
    return Task(
        case.goal, case.moves, lambda: bookshop.tables() == case.wanted and browser.evaluate(case.check)
    )


def keys(split: str, numbers: Iterable[int]) -> list[Key]:
    return [(kind, split, number) for kind in GOALS for number in numbers]


def demonstrations(browser: Browser, url: str, tasks: Iterable[Key]) -> Iterator[writer.Demonstration]:
    for kind, split, number in tasks:
        made = demonstrate(browser, kind, f"{split}{number}", start(browser, url, (kind, split, number)))
        assert made, f"the script failed on {kind}"
        yield made


class Site:
    """The admin, with two more addresses for a suite: one prepares a task, and one judges the tables."""

    wanted: bookshop.Tables | None = None

    def __call__(self, environ: dict[str, Any], start_response: Any) -> Any:
        match environ["PATH_INFO"].split("/")[1:]:
            case ["prepare", kind, split, number]:
                self.wanted = prepare(kind, split, int(number)).wanted
            case ["tables-as-wanted"]:
                pass
            case _:
                return bookshop.application(environ, start_response)
        start_response("200 OK", [("Content-Type", "application/json"), ("Cache-Control", "no-store")])
        return [json.dumps(bookshop.tables() == self.wanted).encode()]


def write_suite(path: Path, url: str, tasks: Iterable[Key], size: tuple[int, int]) -> None:
    def table(**fields: object) -> str:  # these values are the same in JSON and TOML
        return "".join(
            f"{name} = {json.dumps(value, ensure_ascii=False)}\n" for name, value in fields.items()
        )

    text = table(url=url, viewport=f"{size[0]}x{size[1]}", max_steps=MOST_STEPS)
    for kind, split, number in tasks:
        case = prepare(kind, split, number)
        setup = f"fetch('/prepare/{kind}/{split}/{number}', {{method: 'POST'}}).then(r => r.json())"
        checks = {"check.script": ["fetch('/tables-as-wanted').then(r => r.json())", case.check]}
        text += "\n[[task]]\n" + table(name=f"{kind} {number}", goal=case.goal, setup=setup, **checks)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")


def run_tasks(
    agent: Policy, url: str, tasks: list[Key], size: tuple[int, int], out: Path | None = None
) -> list[TaskResult]:
    with tempfile.TemporaryDirectory() as scratch:
        write_suite(suite := Path(scratch, "admin.toml"), url, tasks, size)
        results = focusgui.run_suite(suite, agent, out or Path(scratch, "result"))
    if broken := [result for result in results if result.verdict not in ("passed", "failed")]:
        raise SystemExit(f"{broken[0].name} was not judged: {broken[0].verdict} {broken[0].failures}")
    return results


def measure(folder: str, url: str, tasks: list[Key], size: tuple[int, int], out: Path | None) -> None:
    agent, total, kinds = focusgui.Agent.from_pretrained(folder), Counter[str](), Counter[str]()
    for (kind, *_), result in zip(tasks, run_tasks(agent, url, tasks, size, out), strict=True):
        finished, run = result.verdict == "passed", result.run
        kinds[kind] += finished
        total.update(
            runs=1,
            finished=int(finished),
            failed_as_done=int(not finished and run.outcome == Outcome.DONE),
            finished_but_unsure=int(finished and run.outcome == Outcome.UNSURE),
            steps=len(run.turns),
            model_ms=round(1000 * sum(turn.seconds.get("model", 0) for turn in run.turns)),
        )
    for kind, count in kinds.items():
        print(f"{kind} {count} of {len(tasks) // len(kinds)}", flush=True)
    # Whether the agent acts at all is nothing that a page can tell, so these are not in the suite.
    with Browser(url, viewport=size) as browser:
        acted = sum(
            attempt(
                browser, agent, start(browser, url, ("switch_theme", tasks[0][1], n))._replace(goal=goal)
            )["acted"]
            for n, goal in enumerate(UNRELATED)
        )
    print(folder, dict(total), f"acted on {acted} of {len(UNRELATED)} unrelated goals")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=["record", "serve", "run"])
    parser.add_argument("folders", nargs="+", help="the new dataset, the suite file, or the adapters")
    parser.add_argument("--split", choices=list(WORDINGS), required=True)
    parser.add_argument("--episodes", type=int, default=10, help="of each of the ten tasks")
    parser.add_argument("--size", type=int, nargs=2, default=[1280, 800])
    parser.add_argument("--out", type=Path, help="keep each adapter's runs and report in this folder")
    args = parser.parse_args()
    tasks, size = keys(args.split, range(args.episodes)), tuple(args.size)
    with served(Site()) as site:
        url = f"{site}admin/"
        if args.job == "record":
            with Browser(url, viewport=size) as browser:
                writer.write(Path(args.folders[0]), demonstrations(browser, url, tasks))
        elif args.job == "serve":
            write_suite(Path(args.folders[0]), url, tasks, size)
            print(f"Serving {url} for `focusgui test {args.folders[0]}`, until Ctrl-C", flush=True)
            threading.Event().wait()
        else:
            for folder in args.folders:
                measure(folder, url, tasks, size, args.out and args.out / Path(folder).name)


if __name__ == "__main__":
    main()

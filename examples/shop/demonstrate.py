"""Record scripted demonstrations on the shop page. The script clicks and types where a person would."""

import argparse
import time
from functools import partial
from pathlib import Path
from random import Random

import focusgui
from focusgui import Action, ActionType, Browser

PAGE = Path(__file__).resolve().with_name("shop.html").as_uri()
# The page's own goods, and the names in the suite, are not among these.
GOODS = """Almonds Bananas Beans Butter Carrots Cherries Coffee Dates Eggs Figs Flour Garlic Grapes Jam Leeks
Lentils Mangoes Milk Oats Onions Pasta Peaches Pears Pepper Plums Rice Salt Soup Sugar Yoghurt""".split()
NAMES = (
    "Amir Bea Chen Dara Emil Farah Gus Hana Ivan Jo Kofi Lena Mateo Nia Omar Priya Rosa Sam Tariq Uma".split()
)
WORDINGS = "Order {0} for {1}", "Buy {0} for {1}", "{1} wants {0}; place the order"
CENTRE = """id => {
  const box = document.getElementById(id).getBoundingClientRect();
  return [(box.x + box.width / 2) / innerWidth, (box.y + box.height / 2) / innerHeight];
}"""


def order(browser: Browser, item: str, name: str) -> None:
    for target in (item, "checkout", "customer", None, "order"):
        time.sleep(0.4)
        if target:
            x, y = browser.evaluate(CENTRE, target)
            browser.send(Action(ActionType.TAP, (round(1000 * x), round(1000 * y))))
        else:
            browser.send(Action(ActionType.INPUT, text=name))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", help="a new folder, or recordings to add to")
    parser.add_argument("--count", type=int, default=20)
    args = parser.parse_args()
    with Browser(PAGE) as browser:
        for number in range(args.count):
            rng = Random(number)
            goods, name = rng.sample(GOODS, rng.randint(5, 8)), NAMES[number % len(NAMES)]
            item = rng.choice(goods)
            goal = WORDINGS[number % len(WORDINGS)].format(item.lower(), name)
            browser.visit(f"{PAGE}?goods={','.join(goods)}")
            episode = focusgui.record(args.folder, goal, browser, partial(order, browser, item, name))
            print(f"{episode}: {goal}", flush=True)


if __name__ == "__main__":
    main()

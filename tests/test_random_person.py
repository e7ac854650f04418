"""A random person uses a page of mixed controls, and an agent's replay must reach the same state."""

import math
from functools import partial
from pathlib import Path
from random import Random

from focusgui import Browser
from person import NOISE, actions, record, replay

MOVES = 5
BOX = "selector => document.querySelector(selector).getBoundingClientRect().toJSON()"
KEYS = "BackSpace BackSpace Delete Left Right Home End Tab Return".split()
KEYS += "shift+Tab shift+Left ctrl+a ctrl+BackSpace".split()


def move_at_random(p, rng):
    def spot(selector, across=None):
        box = p.browser.evaluate(BOX, selector)
        x, y = across or rng.uniform(0.1, 0.9), rng.uniform(0.2, 0.8)
        return round(box["x"] + x * box["width"]), round(box["y"] + y * box["height"])

    def write():
        p.click(spot(rng.choice(["#town", "#note", "#story", "#rich"])), times=rng.choice([1, 1, 1, 2, 3]))
        for _ in range(rng.randint(1, 4)):
            p.press(rng.choice(KEYS)) if rng.random() < 0.5 else p.type(
                rng.choice(["Oslo", "a b", "7", "x-Y!"])
            )

    def choose():
        p.click(spot("#size"))
        p.click(spot(f"option:nth-child({rng.randint(1, 4)})"))

    def menu():
        p.move(spot("#opener"))
        p.click(spot(f"#menu :nth-child({rng.randint(2, 3)})"))

    def bin_a_row():
        p.wheel(spot("#pane", 0.3), rng.choice([-1, 1, 2, 3]))
        row = f"#pane p:nth-child({round(p.browser.evaluate('pane.scrollTop') / 40) + rng.randint(1, 3)})"
        p.move(spot(row, 0.4))
        p.click(f"{row} button")

    def shift_click():
        p.holding("shift", lambda: p.click(spot("#add")))

    moves = [
        *[write] * 4,
        choose,
        menu,
        bin_a_row,
        shift_click,
        lambda: p.click(spot(rng.choice(["#agree", "#add", "#level", "#under"]))),
        lambda: p.click(spot("#board", rng.choice([0.12, 0.37, 0.62, 0.87]))),
        lambda: p.click(spot("#tile"), *rng.choice([(3, 1), (1, 2)])),
        lambda: (p.click(spot("#ask"), after=1.2), p.press(rng.choice(["Return", "Escape"]))),
        lambda: p.drag(spot("#card"), spot("#tray")),
        lambda: p.drag(spot("#level"), spot("#level")),
        lambda: (p.click("#seats input"), p.type(str(rng.randrange(10**4)))),
        lambda: (p.click(spot("#day", 0.06)), p.type("0711202" + str(rng.randrange(10)))),
        lambda: p.move((rng.randrange(500), rng.randrange(750))),
    ]
    for _ in range(MOVES):
        rng.choice(moves)()
        if p.browser.evaluate("scrollY"):
            p.wheel((250, 800), -9)
    p.wheel((250, 800), rng.randint(1, 3)) if rng.random() < 0.3 else None


def test_a_replay_reaches_the_persons_state_or_the_person_was_told(site, display, tmp_path, request):
    url, runs = site(Path(__file__).with_name("pages")) + "/controls.html", request.config.getoption("people")
    announced, silent, gaps = 0, [], []
    with Browser(url, headless=False) as shown, Browser(url) as agent:
        for seed in range(runs):
            episode = record(shown, url, tmp_path / str(seed), partial(move_at_random, rng=Random(seed)))
            gaps += (own := replay(agent, url, episode))
            reached, wanted = agent.evaluate("state()"), shown.evaluate("state()")
            if reached != wanted or max(own, default=0) > NOISE:
                print(
                    seed,
                    own,
                    reached,
                    wanted,
                    *(action.to_history() for action in actions(episode)),
                    sep="\n",
                )
            announced += reached != wanted and bool(episode.left_out)
            silent += [seed] * (reached != wanted and not episode.left_out)
    alike = sum(gap <= NOISE for gap in gaps)
    print(f"{runs - announced - len(silent)} of {runs} reached the same state; {announced} were announced")
    print(f"{alike} of {len(gaps)} targets looked the same")
    assert not silent and announced <= math.ceil(0.05 * runs)

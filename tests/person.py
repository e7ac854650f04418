"""A person at a shown browser: a real pointer and keyboard, through X11. And a replay of their recording."""

import math
import subprocess
import time

import numpy as np

import focusgui
from focusgui import ActionType, Inputs
from focusgui.core.media import audible
from focusgui.datasets.steps import observe

NOISE = 6  # grey levels, as `gap` measures them; a hover's effect is 15 or more
CENTRE = """selector => {
  const box = document.querySelector(selector).getBoundingClientRect();
  return [box.x + box.width / 2, box.y + box.height / 2];
}"""


def xdotool(*words):
    return subprocess.run(
        ["xdotool", *map(str, words)], check=True, timeout=20, capture_output=True, text=True
    ).stdout


def until(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


class Person:
    """Places are the page's pixels, or selectors."""

    def __init__(self, browser):
        self.browser, self.at = browser, (0, 0)
        self.find_page()

    def find_page(self):
        """Where the page is on the X screen, from where it says that the pointer is."""
        self.browser.evaluate("addEventListener('mousemove', e => window.pointer = [e.clientX, e.clientY])")
        x, y = self.browser.evaluate("[screenX + 30, screenY + 260]")

        def seen():
            xdotool("mousemove", x + 1, y, "sleep", 0.05, "mousemove", x, y, "sleep", 0.1)
            return self.browser.evaluate("window.pointer")

        self.at = until(seen)
        self.origin = x - self.at[0], y - self.at[1]

    def move(self, place, rest=0.3):
        end = self.browser.evaluate(CENTRE, place) if isinstance(place, str) else place
        path = np.linspace(self.at, end, 2 + int(math.dist(self.at, end) / 40))[1:] + self.origin
        xdotool(*(word for x, y in path.round().astype(int) for word in ("mousemove", x, y, "sleep", 0.015)))
        self.at = end
        time.sleep(rest)

    def click(self, place, button=1, times=1, after=0.3):
        self.move(place)
        xdotool("click", "--repeat", times, "--delay", 60, button)
        time.sleep(after)

    def drag(self, start, *places):
        self.move(start)
        xdotool("mousedown", 1)
        for place in places:
            self.move(place, 0.2)
        for tremor in (1, -1, 1, -1):  # the system's drag needs several moves over its target
            self.move(np.add(self.at, (0, tremor)), 0.05)
        xdotool("mouseup", 1, "sleep", 0.3)

    def wheel(self, place, notches):
        self.click(place, 5 if notches > 0 else 4, abs(notches), after=0.6)

    def type(self, text):
        xdotool("type", "--delay", 40, "--", text)
        time.sleep(0.25)

    def compose(self, text):
        """xdotool maps a spare key to each such character, and the browser may miss a change of the map."""
        for character in text:
            while not self.browser.evaluate("document.activeElement.value").endswith(character):
                xdotool("type", "--delay", 400, character)

    def press(self, *keys):
        xdotool("key", "--delay", 60, *keys, "sleep", 0.25)

    def holding(self, key, doing):
        xdotool("keydown", key)
        doing()
        xdotool("keyup", key)

    def choose(self, path):
        """In the system's own file chooser."""
        [window, *_] = xdotool("search", "--sync", "--onlyvisible", "--name", "Open File").split()
        xdotool("sleep", 1, "mousemove", "--window", window, 300, 20, "windowfocus", window)
        self.type(str(path))
        xdotool("sleep", 0.7, "key", "alt+o")

    def wait_for(self, script):
        until(lambda: self.browser.evaluate(script))
        time.sleep(0.4)


def record(browser, url, folder, doing):
    """The recorded episode."""
    browser.visit(url)
    person = Person(browser)
    person.move((2, 2), 0.1)
    focusgui.record(folder, "Do the task", browser, lambda: doing(person) and None)
    return focusgui.load_episodes(folder)[-1]


def replay(browser, url, episode):
    """For each step that aims at an element, how far the two screens differ in its box."""
    browser.visit(url)
    browser.act(focusgui.Action(ActionType.HOVER, (0, 0)))
    browser.begin("Do the task")
    gaps = []
    for step in episode.steps:
        seen, box, then = browser.observe(), step.gold.box, observe(step, Inputs())
        if step.gold.type != ActionType.NONE and audible(then.sound) and not audible(seen.sound):
            until(lambda: audible(browser.observe().sound))  # the person acted on a sound
            time.sleep(0.3)
        if box and box[2] - box[0] > 1:
            screens = seen.screenshot, then.screenshot
            gaps.append(gap(*(screen.crop(box) for screen in screens)))
        browser.act(step.gold.action)
    return gaps


def gap(first, second):
    """In grey levels: the largest mean difference in any 8x8 pixels."""
    a, b = (np.asarray(image.convert("L").reduce(8), int) for image in (first, second))
    return int(np.abs(a - b).max())


def actions(episode):
    return [step.gold.action for step in episode.steps if step.gold.type != ActionType.NONE][:-1]


def assert_no_trace(typing, folder, box):
    """Two passwords of one length must leave the same pictures, and neither may be in a file."""
    passwords = "iiii1111", "WWWW8888"
    episodes = [typing(password) for password in passwords]
    assert actions(episodes[0]) == actions(episodes[1])
    assert any("<secret:password>" in (action.text or "") for action in actions(episodes[0]))
    assert not any(word[:4].encode() in (folder / "merged_sorted.json").read_bytes() for word in passwords)
    steps = ([step for step in e.steps if step.gold.type != ActionType.NONE] for e in episodes)
    for pair in zip(*steps, strict=True):
        first, second = (observe(step, Inputs()) for step in pair)
        assert gap(first.screenshot.crop(box), second.screenshot.crop(box)) < 20
        assert gap(first.clip.frames[-1], second.clip.frames[-1]) < 20

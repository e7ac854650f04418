"""The report's viewer in real Chromium, both from a file and over HTTP."""

import io
import re
from dataclasses import replace
from http.server import SimpleHTTPRequestHandler

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

import focusgui
from focusgui import Action, ActionType
from focusgui.core.actions import SWIPES
from focusgui.core.episodes import Gold, steps_of
from focusgui.core.policy import Decision
from focusgui.methods import METHODS
from focusgui.report import glossary
from scripted import Scripted

A = ActionType
WRONG, SWIPE = Action(A.HOME), 3  # the step that is made a swipe with no boxes, as benchmarks have them


class Looking(Scripted):
    """With a map that is hot everywhere."""

    def act(self, observation):
        return Decision(super().act(observation).output, {"screen": 0.7, "sound": 0.3}, np.ones((8, 4), "f"))

    def describe(self):
        return {"method": "focus"}


@pytest.fixture(scope="module")
def episodes(data):
    first, *rest = focusgui.load_episodes(data)
    step = first.steps[0]
    steps = [replace(step, index=i, gold=Gold(A.BACK, step.gold.size)) for i in range(SWIPE)]
    steps.append(replace(step, index=SWIPE, gold=Gold(A.SWIPE_UP, step.gold.size)))
    return [replace(first, steps=tuple(steps)), *rest]


@pytest.fixture(scope="module")
def steps(episodes):
    return steps_of(episodes)


@pytest.fixture(scope="module")
def report(episodes, steps, tmp_path_factory):
    """`all` is right on every step, `even` on every second one, and `none` on none."""
    folder = tmp_path_factory.mktemp("viewer")
    for name, every in (("all", 1), ("even", 2), ("none", 0)):
        actions = (s.gold.action if every and n % every == 0 else WRONG for n, s in enumerate(steps))
        focusgui.evaluate(episodes, Looking(*actions), folder / name, split="all")
    focusgui.run("Pay the bill", Scripted(Action(A.TAP, (1, 1)), "nonsense"), "sandbox", folder / "live-1")
    focusgui.run("Call home", Scripted(Action(A.TASK_IMPOSSIBLE)), "sandbox", folder / "live-2")
    return focusgui.write_report(folder, folder / "report.html")


@pytest.fixture(scope="module")
def served(report, http):
    class Files(SimpleHTTPRequestHandler):
        def __init__(self, *given):
            super().__init__(*given, directory=report.parent)

    return f"{http(Files)}/report.html"


@pytest.fixture(params=["file", "http"])
def url(request, report, served):
    return report.as_uri() if request.param == "file" else served


@pytest.fixture
def open_at(tab, url):
    def go(run, step, more=""):
        tab.goto(f"{url}?run={run}&episode={step.app}/{step.episode_id}&step={step.index}{more}")
        shows(tab, step)
        return tab

    return go


def shows(page, step):
    expect(page.locator("#where")).to_be_visible()
    expect(page.locator("#where")).to_contain_text(re.compile(rf"{step.episode_id} · step {step.index}\b"))


def first(steps, kind):
    return next(step for step in steps if step.gold.type == kind)


def test_the_address_keeps_the_run_the_step_and_the_filters(open_at, steps, chromium):
    page = open_at("even", steps[0])
    for key, place in (("ArrowRight", 1), ("ArrowRight", 2), ("ArrowLeft", 1)):
        page.keyboard.press(key)
        shows(page, steps[place])
    page.check("[name=wrong]")
    page.select_option("[name=type]", "tap")
    tap = first(steps[1::2], A.TAP)
    page.select_option("[name=dimension]", dimension := tap.dimension.replace("_", " "))
    count = sum((step.gold.type, step.dimension) == (A.TAP, tap.dimension) for step in steps[1::2])
    shows(page, tap)
    with chromium.new_page() as other:
        other.goto(page.url)
        shows(other, tap)
        expect(other.locator("#place")).to_have_text(f"1 of {count}")
        expect(other.locator("#goal")).to_be_in_viewport()
        values = [other.input_value(f"[name={name}]") for name in ("run", "type", "dimension")]
        assert values == ["even", "tap", dimension] and other.is_checked("[name=wrong]")


def test_back_from_a_plot_shows_the_run_that_is_named(tab, url):
    tab.goto(url)
    expect(tab.locator("#verdict")).to_have_text("exact")
    tab.select_option("[name=run]", "none")
    tab.locator("#depth img").first.click()
    expect(tab).to_have_url(re.compile(r"\.svg$"))
    tab.go_back(wait_until="commit")
    expect(tab.locator("[name=run]")).to_have_value("none")
    expect(tab.locator("#verdict")).to_have_text("wrong")


def test_files_that_fail_to_load_leave_nothing_of_another_run_or_step(open_at, steps, report):
    page, files = open_at("all", steps[0]), report.with_name("report_files")
    away = files.rename(files.with_name("away"))
    try:
        page.select_option("[name=type]", "tap")
        expect(page.locator("#screen")).to_have_text("This screenshot could not be loaded.")
        page.select_option("[name=run]", "none")
        expect(page.locator("#notice")).to_contain_text("none could not be loaded")
        expect(page.locator("#step")).to_be_hidden()
        expect(page.locator("#list button")).to_have_count(0)
    finally:
        away.rename(files)
    for run, verdict in (("all", "exact"), ("none", "wrong")):
        page.select_option("[name=run]", run)
        expect(page.locator("#verdict")).to_have_text(verdict)


def test_on_a_slow_connection_a_run_and_marks_wait_for_their_own_files(tab, served):
    def release():
        while not held:
            tab.evaluate("0")  # which lets Playwright hand over the request
        held.pop().continue_()

    held = []
    tab.goto(served)
    expect(tab.locator("#screen .loaded")).to_be_visible()
    tab.route("**/run-1.js", lambda route: held.append(route))
    tab.select_option("[name=run]", "even")
    expect(tab.locator("#notice")).to_have_text("Loading even…")
    expect(tab.locator("#step")).to_be_hidden()
    tab.select_option("[name=run]", "none")
    expect(tab.locator("#verdict")).to_have_text("wrong")
    release()
    tab.wait_for_function("loaded.has('even')")
    assert tab.inner_text("#verdict") == "wrong"
    tab.route("**/*.jpg", lambda route: held.append(route))
    tab.select_option("[name=type]", "tap")
    expect(tab.locator("#gold")).to_contain_text("tap")
    assert tab.locator("#screen rect").is_hidden()
    assert tab.locator("#screen img").evaluate("image => image.naturalWidth") == 0
    release()
    expect(tab.locator("#screen rect")).to_be_visible()


def test_the_box_and_the_point_are_drawn_on_their_pixels(open_at, steps):
    page = open_at("all", tap := first(steps, A.TAP))
    left, top, right, bottom = tap.gold.box
    drawn = page.locator("rect.gold").evaluate("r => [r.x, r.y, r.width, r.height].map(v => v.baseVal.value)")
    assert drawn == pytest.approx([left, top, right - left, bottom - top], abs=0.01)
    assert float(page.locator("circle.guess").get_attribute("cx")) == pytest.approx((left + right) / 2, abs=1)


def test_changing_the_run_keeps_the_step_and_runs_stand_side_by_side(open_at, steps):
    page = open_at("none", steps[6], "&wrong=1")
    page.select_option("[name=run]", "even")
    expect(page.locator("#verdict")).to_have_text("exact")
    shows(page, steps[6])
    page.check("[name=beside]")
    page.keyboard.press("ArrowRight")
    expect(page.locator("#beside button")).to_have_text(["all", "even", "none"])
    expect(page.locator("#beside .tag")).to_have_text(["exact", "wrong", "wrong"])
    page.click("#beside button >> text=all")
    expect(page.locator("#verdict")).to_have_text("exact")
    shows(page, steps[7])


def test_episodes_are_listed_and_found_and_live_runs_have_a_table(open_at, episodes):
    page, last = open_at("even", episodes[0].steps[0]), episodes[-1].steps[0]
    expect(page.locator("#list button")).to_have_count(len(episodes))
    page.locator("#list button").nth(1).click()
    shows(page, episodes[1].steps[0])
    page.fill("#search", last.goal.upper())
    expect(page.locator("#list button")).to_have_count(1)
    shows(page, last)
    expect(page.locator("#live-table tbody tr")).to_contain_text(["invalid output", "impossible"])
    page.click("#live-table >> text=Call home")
    expect(page.locator("#goal")).to_have_text("Call home")
    expect(page.locator("#outcome")).to_have_text("impossible")


def test_a_gold_swipe_is_drawn_and_the_map_is_only_on_touches(open_at, steps):
    page, (width, height) = open_at("all", steps[SWIPE]), steps[SWIPE].gold.size
    points = page.locator("#screen polyline.gold").get_attribute("points").split(",")
    path = [value for x, y in SWIPES[A.SWIPE_UP] for value in (x * width / 1000, y * height / 1000)]
    assert list(map(float, points[:4])) == path
    expect(page.locator("#screen .map")).to_have_count(0)
    expect(open_at("all", first(steps, A.NONE)).locator("#screen .map")).to_have_count(0)


def test_the_overlay_leaves_words_readable_and_can_be_switched_off(open_at, steps):
    page, tap = open_at("all", first(steps, A.TAP)), first(steps, A.TAP)

    def contrast():
        image = Image.open(io.BytesIO(page.locator("#screen").screenshot(style="svg { display: none }")))
        return np.asarray(image.convert("L").resize(tap.gold.size).crop(tap.gold.box)).std()

    expect(page.locator("#screen .map")).to_be_visible()
    tinted = contrast()
    page.uncheck("#overlay")
    page.reload()
    expect(page.locator("#screen .loaded")).to_be_visible()
    expect(page.locator("#screen .map")).to_be_hidden()
    expect(page.locator("#screen rect")).to_be_hidden()
    assert tinted > 0.8 * contrast()


@pytest.mark.parametrize("kind", ["audio", "video"])
def test_media_play_and_the_arrow_keys_work_after_them(open_at, steps, kind):
    number = next(n for n, step in enumerate(steps) if getattr(step, kind))
    page = open_at("all", steps[number])
    page.wait_for_function(f"document.querySelector('{kind}').readyState > 0")
    page.locator(kind).click(position={"x": 26, "y": 18})  # the sound's own play button, or the picture
    page.wait_for_function(f"document.querySelector('{kind}').played.length")
    page.keyboard.press("ArrowRight")
    shows(page, steps[number + 1])


def test_on_a_phone_the_buttons_the_screen_and_the_verdict_show_together(tab, open_at, steps):
    tab.set_viewport_size({"width": 360, "height": 700})
    page = open_at("even", steps[4])
    page.locator("#step").evaluate("step => step.scrollIntoView()")
    for step in steps[5:9]:
        page.keyboard.press("ArrowRight")
        shows(page, step)
        for part in ("#next", "#goal", "#screen", "#verdict"):
            expect(page.locator(part)).to_be_in_viewport(ratio=0.99)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_a_plot_can_be_downloaded(tab, url, report):
    tab.goto(url)
    with tab.expect_download() as download:
        tab.locator("#confusion >> text=Download SVG").first.click()
    name = download.value.suggested_filename
    assert download.value.path().read_bytes() == (report.with_name("report_files") / name).read_bytes()


def test_names_are_explained_the_best_is_marked_and_all_pairs_are_compared(open_at, steps, report):
    page = open_at("all", first(steps, A.NONE))
    expect(page.locator("#methods dt")).to_have_text(["focus"])
    expect(page.locator("#channels dt")).to_have_text(["screen", "sound"])
    expect(page.locator("#comparison-table td:first-child")).to_have_text(["all best", "even", "none"])
    pairs = page.locator("#differences-table td:nth-child(-n+2)")
    expect(pairs).to_have_text(["even", "all", "none", "all", "none", "even"])
    for named in ("#gold", "#predicted", "#strip [aria-current]", "[name=type] [value=wait]"):
        expect(page.locator(named)).to_have_text(re.compile(r"^(\d+ )?wait$"))
    confusion = (report.with_name("report_files") / "confusion.csv").read_text("utf-8-sig")
    assert "all,wait,wait," in confusion and "NONE" not in confusion
    assert METHODS.keys() <= glossary.METHODS.keys()

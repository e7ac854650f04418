"""The report in real Chromium, opened from disk after being moved."""

import csv
import shutil
from dataclasses import replace

import pytest
from playwright.sync_api import expect, sync_playwright

import focusgui
from focusgui import Action, ActionType, FocusError
from focusgui.core.episodes import steps_of
from focusgui.devices.browser.launch import find_chromium
from scripted import Scripted

GOAL, OUTPUT = '</script><script>window.hacked = 1</script><img src=x onerror="window.hacked = 1">', "=1+1"


@pytest.fixture(scope="module")
def made(data, agent, tmp_path_factory):
    """The moved report's page, and its steps. The run `half` is wrong on every second one."""
    folder, episodes = tmp_path_factory.mktemp("report"), focusgui.load_episodes(data)
    episodes[0] = replace(episodes[0], steps=tuple(replace(step, goal=GOAL) for step in episodes[0].steps))
    steps = steps_of(episodes)
    half = Scripted(*(OUTPUT if number % 2 else step.gold.action for number, step in enumerate(steps)))
    for name, policy in (("half", half), ("<b>$x_{$", agent)):
        focusgui.evaluate(episodes, policy, folder / "results" / name, split="all")
    focusgui.run(
        "Live", Scripted(Action(ActionType.TAP, (1, 1)), "nonsense"), "sandbox", folder / "results" / "live"
    )
    focusgui.probe(episodes, agent, folder / "results" / "probe", limit=1)
    focusgui.ablate(
        episodes[:5],
        folder / "results" / "ab",
        agent.engine,
        seeds=[0, 1],
        only=["grid"],
        positions=[2],
        latents=[64],
        epochs=1,
    )
    focusgui.write_report(sorted((folder / "results").iterdir()), folder / "first" / "my report#1.html")
    shutil.rmtree(folder / "results")
    return (folder / "first").rename(folder / "moved") / "my report#1.html", steps


@pytest.fixture(scope="module")
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=find_chromium())


@pytest.fixture
def page(chromium, made):
    page, faults = chromium.new_page(offline=True), []
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(error))
    page.on(
        "request", lambda request: request.url.startswith(("file:", "data:")) or faults.append(request.url)
    )
    page.goto(made[0].as_uri())
    page.select_option("[name=run]", label="half")
    expect(page.locator("#place")).to_have_text(f"1 of {len(made[1])}")
    yield page
    assert not faults and page.evaluate("window.hacked") is None
    page.close()


def test_filters_and_keys_lead_to_the_right_steps(page, made):
    steps = made[1]
    for key, place in (("ArrowRight", 2), ("ArrowRight", 3), ("ArrowLeft", 2)):
        page.keyboard.press(key)
        expect(page.locator("#place")).to_have_text(f"{place} of {len(steps)}")
    page.check("[name=wrong]")
    page.keyboard.press("ArrowRight")
    expect(page.locator("#where")).to_contain_text(f"{steps[3].episode_id} · step {steps[3].index}")
    tap = next(step for step in steps[1::2] if step.gold.type == ActionType.TAP)
    page.select_option("[name=type]", "TAP")
    page.select_option("[name=dimension]", tap.dimension)
    count = sum((step.gold.type, step.dimension) == (ActionType.TAP, tap.dimension) for step in steps[1::2])
    expect(page.locator("#place")).to_contain_text(f"of {count}")
    expect(page.locator("#verdict")).to_have_text("wrong")


def test_the_box_and_point_are_drawn_on_their_pixels(page, made):
    number, step = next((n, s) for n, s in enumerate(made[1]) if n % 2 == 0 and s.gold.type == ActionType.TAP)
    for _ in range(number):
        page.keyboard.press("ArrowRight")
    left, top, right, bottom = step.gold.box
    drawn = page.locator("rect.gold").evaluate("r => [r.x, r.y, r.width, r.height].map(v => v.baseVal.value)")
    assert drawn == pytest.approx([left, top, right - left, bottom - top], abs=0.01)
    assert float(page.locator("circle.guess").get_attribute("cx")) == pytest.approx((left + right) / 2, abs=1)
    page.wait_for_function("document.querySelector('#screen img').naturalWidth === 540")
    page.select_option("[name=run]", label="<b>$x_{$")
    expect(page.locator("#map")).to_be_visible()
    expect(page.locator("#bars i")).to_have_count(5)


@pytest.mark.parametrize("kind", ["audio", "video"])
def test_sound_and_clips_play(page, made, kind):
    for _ in range(next(number for number, step in enumerate(made[1]) if getattr(step, kind))):
        page.click("#next")
    page.locator("#goal").click()
    page.locator(kind).evaluate("player => player.play()")
    page.wait_for_function(f"document.querySelector('{kind}').currentTime > 0.2")


def test_goals_and_outputs_stay_text_in_the_page_and_the_csv(page, made):
    page.keyboard.press("ArrowRight")
    assert (page.inner_text("#goal"), page.inner_text("#output")) == (GOAL, OUTPUT)
    assert "<b>$x_{$" in page.inner_text("#comparison-table")
    with (made[0].with_name("my report#1_files") / "steps.csv").open(
        encoding="utf-8-sig", newline=""
    ) as file:
        row = [row for row in csv.DictReader(file) if row["Run"] == "half"][1]
    assert (row["Goal"], row["Output"]) == (GOAL, "'=1+1")


def test_every_section_has_its_plots_and_fits_a_narrow_screen(page):
    page.set_viewport_size({"width": 360, "height": 700})
    for section in ("depth", "priorities", "confusion", "ablation", "probe"):
        (plot := page.locator(f"#{section} img").first).scroll_into_view_if_needed()
        assert plot.evaluate("image => image.decode().then(() => image.naturalWidth)") > 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert (
        page.locator("#comparison-table tr", has_text="ab/paper").locator("td").nth(9).inner_text() == "2"
    )  # seeds


def test_a_live_run_opens_in_the_viewer_and_is_not_scored(page):
    page.select_option("[name=run]", label="live")
    expect(page.locator("#verdict")).to_have_text("live run: invalid output")
    expect(page.locator("#seconds")).to_contain_text("model")
    assert "live" not in page.inner_text("#comparison-table")


def test_only_an_earlier_report_is_replaced_and_moved_data_can_be_named(cli, edited, tmp_path):
    focusgui.evaluate(data := edited(), Scripted(""), tmp_path / "result")
    (mine := tmp_path / "mine.html").write_text("mine")
    with pytest.raises(FocusError, match="not an earlier report"):
        focusgui.write_report(tmp_path / "result", mine)
    command = "report", tmp_path / "result", "--out", tmp_path / "report.html"
    assert cli(*command)[0] == 0
    moved = data.rename(tmp_path / "moved")
    assert "--data" in cli(*command)[0] and (tmp_path / "report_files" / "run-0.js").exists()
    assert cli(*command, "--data", moved)[0] == 0 and mine.read_text() == "mine"

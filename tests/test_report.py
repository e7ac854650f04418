"""The report in real Chromium, opened from disk after being moved."""

import csv
import shutil
from dataclasses import replace

import pytest
from playwright.sync_api import expect

import focusgui
from focusgui import Action, ActionType, FocusError
from focusgui.core.episodes import steps_of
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


@pytest.fixture
def page(tab, made):
    faults = []
    tab.context.set_offline(True)
    tab.on("console", lambda message: faults.append(message.text))
    tab.on(
        "request", lambda request: request.url.startswith(("file:", "data:")) or faults.append(request.url)
    )
    tab.goto(made[0].as_uri())
    tab.select_option("[name=run]", label="half")
    expect(tab.locator("#place")).to_have_text(f"1 of {len(made[1])}")
    yield tab
    assert not faults


def test_a_real_agents_priorities_are_shown_and_explained(page):
    page.select_option("[name=run]", label="<b>$x_{$")
    expect(page.locator("#bars i")).to_have_count(5)
    shown = page.locator("#bars span:not(.number)").all_text_contents()
    assert set(shown) <= set(page.locator("#channels dt").all_text_contents())


def test_goals_and_outputs_stay_text_in_the_page_and_the_csv(page, made):
    page.keyboard.press("ArrowRight")
    expect(page.locator("#output")).to_have_text(OUTPUT)
    assert page.inner_text("#goal") == GOAL and "<b>$x_{$" in page.inner_text("#comparison-table")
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
    page.select_option("[name=run]", label="Live runs")
    expect(page.locator("#outcome")).to_contain_text("invalid output")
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

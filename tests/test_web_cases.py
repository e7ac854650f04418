"""The pages in shared/data/web-cases, done with a real pointer and keyboard, and replayed by an agent."""

import time

import pytest

import focusgui
from focusgui import Action, ActionType, Browser, Outcome
from person import NOISE, assert_no_trace, record, replay
from scripted import Scripted

FIRST, SECOND = (250, 125), (250, 225)


TASKS = {
    "select": lambda p: (p.click(FIRST), p.click("option:nth-child(3)")),
    "date": lambda p: (p.click((115, 125)), p.type("03142031")),
    "hover": lambda p: (p.move(FIRST), p.click(SECOND)),
    "drag": lambda p: p.drag(FIRST, (250, 470)),
    "confirm": lambda p: (p.click(FIRST, after=1.2), p.press("Return")),
    "popup_login": lambda p: (p.click(FIRST), p.wait_for("opener"), p.find_page(), p.click(FIRST, after=1)),
    "upload": lambda p: (p.click((140, 112)), p.choose(p.files / "notes.txt"), p.wait_for("done")),
    "stalled_image": lambda p: p.click(FIRST),
    "canvas": lambda p: p.click((110, 170)),
    "long_list": lambda p: (p.wheel((250, 400), 10), p.click("button:nth-child(35)")),
    "prefilled": lambda p: (p.click(FIRST), p.press("ctrl+a"), p.type("Oslo")),
    "tab_key": lambda p: (p.click(FIRST), p.type("pear\tgreen")),
    "rich_editor": lambda p: (p.click(FIRST), p.type("first drs"), p.press("BackSpace"), p.type("aft")),
    "range": lambda p: p.drag((165, 125), (335, 128)),
    "ime": lambda p: (p.click(FIRST), p.compose("天气"), p.press("Return")),
    "frame_shadow": lambda p: (p.click((200, 240)), p.type("tulip"), p.click((170, 345))),
    "www": lambda p: p.click(FIRST),
    "slow_app": lambda p: (p.click(FIRST), p.wait_for("state() == 'Item'"), p.click((250, 325))),
    "frame_sound": lambda p: (p.click((250, 425)), p.wait_for("state().rang"), p.click(FIRST)),
}


@pytest.fixture(scope="module")
def pages(site, shared):
    return site(shared / "web-cases")


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    (folder := tmp_path_factory.mktemp("files")).joinpath("notes.txt").write_text("Hello")
    return folder


@pytest.fixture(scope="module")
def browsers(pages, files, display):
    options = {"allow": [pages.replace("127.0.0.1", "www.shop.localhost")], "files": files}
    with Browser(pages, headless=False, **options) as shown, Browser(pages, **options) as agent:
        yield shown, agent


@pytest.mark.parametrize("name", TASKS)
def test_a_recording_replays_to_done_on_the_same_screens(browsers, pages, files, tmp_path, name):
    (shown, agent), url = browsers, f"{pages}/{name}.html"
    url = url.replace("127.0.0.1", "www.shop.localhost") if name == "www" else url
    episode = record(shown, url, tmp_path, lambda p: (setattr(p, "files", files), TASKS[name](p)))
    assert shown.evaluate("done") and not episode.left_out
    gaps = replay(agent, url, episode)
    assert agent.evaluate("done") and max(gaps) <= NOISE


def test_a_tap_in_a_frame_that_removes_itself_is_saved(browsers, pages, tmp_path):
    episode = record(browsers[0], f"{pages}/banner.html", tmp_path, lambda p: p.click((250, 400)))
    assert [step.gold.point for step in episode.steps] == [pytest.approx((250, 400), abs=1), None]


def test_a_page_that_reloads_itself_gives_every_screen(browsers, pages):
    browsers[1].visit(f"{pages}/refresh.html")
    for _ in range(25):
        assert browsers[1].observe().screenshot.size == (500, 900)
        time.sleep(0.2)


@pytest.mark.parametrize("name", ["shadow_open", "swap_new", "css_dots"])
def test_a_password_is_in_no_file_or_picture(browsers, pages, tmp_path, name):
    def typing(password):
        def doing(p):
            p.click((250, 230)) if name == "shadow_open" else None
            p.click((250, 130))
            p.type(password)
            p.click((250, 230)) if name == "swap_new" else None
            p.click((250, 330))

        return record(browsers[0], f"{pages}/password_{name}.html", tmp_path, doing)

    assert_no_trace(typing, tmp_path, (20, 100, 460, 160))


@pytest.mark.parametrize("reply", ["think_draft", "think", "tars"])
def test_a_models_reply_presses_keep(browsers, pages, shared, reply):
    browsers[1].visit(f"{pages}/replies.html")
    text = (shared / "web-cases" / f"reply_{reply}.txt").read_text()
    result = focusgui.run("Keep it", Scripted(text, Action(ActionType.TASK_COMPLETE)), browsers[1])
    assert result.outcome == Outcome.DONE and browsers[1].evaluate("state()") == ["Keep"]

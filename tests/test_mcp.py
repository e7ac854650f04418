"""`focusgui mcp` as a real process, with the official client."""

import asyncio
import os
import sys
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters
from mcp.types import ElicitResult

pytestmark = pytest.mark.model
TESTS = Path(__file__).parent
BUTTON = {"type": "tap", "point": [500, 100]}
SCRIPTED = """
import pathlib, sys, focusgui, scripted
from focusgui import Action, ActionType as A
policy = scripted.Scripted(Action(A.TAP, (500, 100)), Action(A.TAP, (500, 300)))
with focusgui.Browser(sys.argv[1]) as browser:
    focusgui.serve_mcp(browser, policy, sys.argv[2], confirm=True)
    pathlib.Path(sys.argv[2], "pressed").write_text(browser.evaluate("pressed.join()"))
"""


def converse(talk, *arguments, **options):
    async def session():
        server = StdioServerParameters(
            command=sys.executable, args=list(arguments), env=dict(os.environ), cwd=TESTS
        )
        async with Client(server, **options) as client:

            async def call(tool, **given):
                result = await client.call_tool(tool, given)
                return "error " * result.is_error + " ".join(
                    getattr(own, "text", own.type) for own in result.content
                )

            await talk(call, {tool.name for tool in (await client.list_tools()).tools})

    asyncio.run(session())


def test_a_client_waits_for_a_bell_and_pauses_the_player(site):
    async def talk(call, tools):
        assert tools == {"look", "listen", "act", "wait"}
        assert await call("look") == "image" and await call("listen") == "Nothing was heard."
        assert "nothing was done" in await call("wait", until="sound", seconds=0.5, then=BUTTON)
        assert await call("act", action=BUTTON) == "image"
        assert "It came" in await call("wait", until="sound")  # it starts to play
        assert "action was taken" in await call("wait", until="sound", then=BUTTON)
        assert "It came" in await call("wait", until="shown", words="Paused after the bell", seconds=2)
        assert (await call("act", action={"type": "tap", "point": [5000, 1]})).startswith("error")
        assert (await call("wait", until="said")).startswith("error")

    converse(talk, "-m", "focusgui", "mcp", "--device", f"browser:{site(TESTS / 'pages')}/bell.html")


def test_nothing_is_done_that_the_user_did_not_allow(site, tmp_path):
    questions, answers = [], iter([False, True, False])

    async def user(_context, question):
        questions.append(question.message)
        return ElicitResult(action="accept", content={"go_ahead": next(answers)})

    async def talk(call, tools):
        assert "did not allow" in await call("act", action=BUTTON | {"point": [500, 300]})
        assert "would tap at (500, 100)" in await call("run", goal="Press both")
        assert "would tap at (500, 300)" in await call("go_on")
        assert (await call("go_on")).startswith("Declined")

    page = f"{site(TESTS / 'pages')}/counter.html"
    converse(talk, "-c", SCRIPTED, page, str(tmp_path), elicitation_callback=user)
    assert ["300" in own for own in questions] == [True, False, True] and (tmp_path / "run-1").is_dir()
    assert (tmp_path / "pressed").read_text() == "One"

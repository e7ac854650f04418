"""Run a file of tasks in the browser, and judge each by its page."""

import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from focusgui.core.actions import Action, ActionType
from focusgui.core.errors import DeviceError, FocusError
from focusgui.core.policy import Policy
from focusgui.core.secrets import Secrets
from focusgui.datasets.editing import Recordings
from focusgui.datasets.omnigui import MEDIA
from focusgui.datasets.writer import rows_of
from focusgui.devices.browser import Browser
from focusgui.devices.browser.hands import RELOAD
from focusgui.live.loop import Outcome, run
from focusgui.report import write_report
from focusgui.scoring.results import RUN, read_summary, write_summary
from focusgui.suites.checks import failures
from focusgui.suites.file import Task, read_suite
from focusgui.suites.junit import TaskResult, to_junit
from focusgui.system.outputs import replace_file, require_unused

JUNIT, REPORT = "junit.xml", "report.html"


def run_suite(
    suite: str | Path,
    policy: Policy,
    out: str | Path,
    *,
    url: str | None = None,
    show: Callable[[TaskResult], object] | None = None,
    advisor: Policy | None = None,
    teach: str | Path | None = None,
    **options: Any,
) -> list[TaskResult]:
    """Run each task in a new browser. The new folder `out` gets the runs, `junit.xml` and `report.html`.

    A task passes by its checks alone, whatever the agent says. `url` replaces the suite's own. `show` gets
    each result as it comes. Runs that pass and end as done are added to the recordings in `teach`.
    `advisor` goes to `run`, and `options` to `Browser`.
    """
    tasks, out, results = read_suite(Path(suite), url), Path(out), list[TaskResult]()
    require_unused(out)
    if teach is not None:
        rows_of(Path(teach))  # a bad folder is found before any work is spent
    hide = Secrets(options.get("secrets")).hide
    for number, task in enumerate(tasks, 1):
        result = TaskResult(hide(task.name or task.goal), hide(task.goal), "skipped")
        if not results or results[-1].verdict != "skipped":
            folder, started = out / f"task-{number:0{len(str(len(tasks)))}d}", time.monotonic()
            result = replace(
                _attempt(task, result, policy, advisor, folder, options), seconds=time.monotonic() - started
            )
            _note(folder, result)
            if teach is not None and result.exemplary:
                Path(teach, MEDIA).mkdir(parents=True, exist_ok=True)
                Recordings(teach).add_run(folder)
            if show:
                show(result)
        results.append(result)
    replace_file(out / JUNIT, to_junit(Path(suite).stem, results))
    write_report(out, out / REPORT)
    return results


def _attempt(
    task: Task, result: TaskResult, policy: Policy, advisor: Policy | None, out: Path, options: dict[str, Any]
) -> TaskResult:
    assert task.url
    own: dict[str, Any] = {
        "viewport": options.get("viewport") or task.viewport,
        "allow": (*task.allow, *options.get("allow", ())),
    }
    try:
        with Browser(task.url, **options | own) as browser:
            if task.setup:
                _set_up(browser, task.setup, task.url if task.reload else None)
            how: dict[str, Any] = task.model_dump(include={"max_steps", "max_wait", "min_confidence"})
            result = replace(
                result, run=(made := run(task.goal, policy, browser, out, advisor=advisor, **how))
            )
            if made.outcome == Outcome.INTERRUPTED:
                return result
            found = failures(browser, task.check)
    except FocusError as error:
        return replace(result, verdict="error", failures=[str(error)])
    except KeyboardInterrupt:
        return result
    return replace(result, verdict="failed" if found else "passed", failures=found)


def _set_up(browser: Browser, script: str, url: str | None) -> None:
    try:
        browser.evaluate(script)
    except DeviceError as error:
        raise DeviceError(f"the set-up could not run ({error})") from error
    if url:
        browser.visit(url)
        if "#" in url:  # going to a part of the open page loads nothing
            browser.send(Action(ActionType.KEY, keys=RELOAD))


def _note(folder: Path, result: TaskResult) -> None:
    """Add the verdict to the run's own summary, for the report."""
    folder.mkdir(parents=True, exist_ok=True)
    summary = read_summary(folder / RUN) if (folder / RUN).exists() else {"outcome": "not started"}
    others = [failure for failure in result.failures if failure != summary.get("reason")]
    write_summary(folder / RUN, summary | {"goal": result.goal, "checks": result.verdict, "failures": others})

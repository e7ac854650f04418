"""The options that several commands share."""

from collections.abc import Callable
from functools import wraps
from inspect import Parameter, Signature, isfunction, signature
from pathlib import Path
from typing import Annotated, Any, get_args

from typer import Argument, Option

import focusgui
from focusgui.core.choices import DialectName, Precision, ProviderName, Rule

BACKBONES = "A name that `focusgui backbones` lists, a hub id or a folder."

Data = Annotated[str, Argument(help="A dataset folder, its index file or a hub dataset id.")]
Json = Annotated[bool, Option("--json", help="Print JSON instead of tables.")]
SkipBad = Annotated[bool, Option("--skip-bad", help="Leave out episodes with a faulty row or file.")]
RuleOption = Annotated[Rule, Option(help="What counts as an exact match.")]

Adapter = Annotated[str | None, Option(help="A folder that train wrote, a hub id, or starter.")]
Frozen = Annotated[str | None, Option("--backbone", help=f"Alone, it runs frozen. {BACKBONES}")]
StoreFolder = Annotated[Path | None, Option("--store", help="Where encoded steps are kept.")]
Keywords = dict[str, Any]


def grouped[T](command: Callable[..., T]) -> Callable[..., T]:
    """Let a parameter `Annotated[type, function]` stand for that function's options, and get its result."""
    groups, options = {}, list[Parameter]()
    for name, option in signature(command).parameters.items():
        *_, group = None, *get_args(option.annotation)
        if isfunction(group):
            groups[name] = group
        options += signature(groups[name]).parameters.values() if name in groups else [option]

    @wraps(command)
    def call(**values: Any) -> T:
        for name, group in groups.items():
            values[name] = group(**{own: values.pop(own) for own in signature(group).parameters})
        return command(**values)

    call.__signature__ = Signature([o.replace(kind=o.KEYWORD_ONLY) for o in options])  # type: ignore[attr-defined]
    call.__annotations__ = {option.name: option.annotation for option in options}
    return call


def _running(
    precision: Annotated[Precision, Option(help="auto is bfloat16 where the hardware has it.")] = "auto",
    trust: Annotated[bool, Option("--trust-remote-code", help="Run the backbone's own code.")] = False,
) -> Keywords:
    return {"precision": precision, "trust_remote_code": trust}


Running = Annotated[Keywords, _running]


@grouped
def _budgeted(
    running: Running,
    inputs: Annotated[list[str] | None, Option("--input", help="NAME=VALUE, such as frames=8.")] = None,
) -> Keywords:
    from focusgui.core.settings import Inputs, checked

    pairs = (assignment.partition("=") for assignment in inputs or ())
    budgets = {name: value or None for name, _, value in pairs}
    return running | {"inputs": checked(Inputs, budgets) if budgets else None}


Budgeted = Annotated[Keywords, _budgeted]


@grouped
def _loading(
    budgeted: Budgeted,
    store: StoreFolder = None,
    memory_gb: Annotated[float | None, Option(min=0, help="The store's memory budget.")] = None,
    disk_gb: Annotated[float | None, Option(min=0, help="The store's disk budget.")] = None,
) -> Keywords:
    return budgeted | {"store": focusgui.Store(store, memory_gb, disk_gb)}


def _remote(
    endpoint: Annotated[str | None, Option(help="An OpenAI-style /v1 URL. Key: FOCUSGUI_API_KEY.")] = None,
    model: Annotated[str | None, Option(help="The endpoint's. Default: the first that it lists.")] = None,
    provider: Annotated[ProviderName | None, Option(help="Default: by the endpoint's host.")] = None,
    dialect: Annotated[
        DialectName | None, Option(help="How it points. Default: by the model's name.")
    ] = None,
    timeout: Annotated[float, Option(min=0.1, help="Seconds for one request to the endpoint.")] = 120,
    web: Annotated[bool, Option("--web-actions", help="Offer the endpoint the web's actions too.")] = False,
) -> Any:
    how: Keywords = {"timeout": timeout, "web_actions": web, "provider": provider, "dialect": dialect}
    return focusgui.Endpoint(endpoint, model, **how) if endpoint else None


@grouped
def _advised(remote: Annotated[Any, _remote], adapter: Adapter = None, backbone: Frozen = None) -> Keywords:
    """Beside an adapter, the endpoint decides the steps of which that is unsure."""
    if remote and backbone and not adapter:
        raise focusgui.FocusError("give an endpoint or a local model, not both")
    return {"adapter": adapter or remote, "backbone": backbone, "advisor": remote if adapter else None}


@grouped
def _policy(advised: Annotated[Keywords, _advised]) -> Keywords:
    if advised.pop("advisor"):
        raise focusgui.FocusError("give an endpoint or a local model, not both")
    return advised


def _fitting(
    backbone: Annotated[
        str | None, Option(help=f"{BACKBONES} Default: lite for focus, else compact.")
    ] = None,
    dev: Annotated[str | None, Option(help="Dev episodes; all of DATA is then for training.")] = None,
    epochs: Annotated[int | None, Option(help="Default: by method.")] = None,
    paper_settings: Annotated[bool, Option("--paper-settings", help="3 epochs at a constant 2e-4.")] = False,
) -> Keywords:
    return locals()


Fitting = Annotated[Keywords, _fitting]
Limit = Annotated[int | None, Option(min=1, help="Only the split's first N episodes.")]
Loading = Annotated[Keywords, _loading]
Policy = Annotated[Keywords, _policy]
Advised = Annotated[Keywords, _advised]


def is_main_process() -> bool:
    from focusgui.system import processes

    return processes.state().is_main_process

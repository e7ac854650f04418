"""The options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import focusgui
from focusgui.choices import Precision, Rule

if TYPE_CHECKING:
    from focusgui.settings import Inputs

BACKBONES = "A name that `focusgui backbones` lists, a hub id or a folder."

Data = Annotated[str, Argument(help="A dataset folder, its index file or a hub dataset id.")]
Dev = Annotated[str | None, Option(help="Dev episodes; all of DATA is then for training.")]
Json = Annotated[bool, Option("--json", help="Print JSON instead of tables.")]
Limit = Annotated[int | None, Option(min=1, help="Only the split's first N episodes.")]
RuleOption = Annotated[Rule, Option(help="What counts as an exact match.")]
Epochs = Annotated[int | None, Option(help="Default: by method.")]
PaperSettings = Annotated[
    bool, Option("--paper-settings", help="The paper's 3 epochs at a constant rate of 2e-4.")
]

Adapter = Annotated[str | None, Option(help="A folder that train wrote, or a hub id.")]
Backbone = Annotated[str, Option(help=BACKBONES)]
Frozen = Annotated[str | None, Option("--backbone", help=f"Alone, it runs frozen. {BACKBONES}")]
Moved = Annotated[str | None, Option("--backbone", help="Where the adapter's backbone is, if it has moved.")]
PrecisionOption = Annotated[Precision, Option(help="auto is bfloat16 where the hardware has it.")]
Trust = Annotated[bool, Option("--trust-remote-code", help="Run the code that comes with the backbone.")]
InputOption = Annotated[
    list[str] | None, Option("--input", metavar="NAME=VALUE", help="An input budget, such as frames=8.")
]
StoreFolder = Annotated[Path | None, Option("--store", help="Where encoded steps are kept.")]
MemoryBudget = Annotated[float | None, Option(min=0, help="The store's memory budget.")]
DiskBudget = Annotated[float | None, Option(min=0, help="The store's disk budget.")]

Endpoint = Annotated[
    str | None, Option(help="An OpenAI-compatible URL, ending in /v1. Key: FOCUSGUI_API_KEY.")
]
Model = Annotated[str | None, Option(help="The endpoint's model. Default: the first that it lists.")]
Timeout = Annotated[float, Option(min=0.1, help="Seconds for one request to the endpoint.")]


def inputs_of(assignments: list[str] | None) -> "Inputs | None":
    from focusgui.settings import Inputs, checked

    if not assignments:
        return None
    pairs = (assignment.partition("=") for assignment in assignments)
    return checked(Inputs, {name: value or None for name, _, value in pairs})


def loading(
    inputs: list[str] | None, precision: Precision, trust: bool, *store: Path | float | None
) -> dict[str, Any]:
    """The keywords with which the library loads a backbone."""
    opened = focusgui.Store(*store)  # type: ignore[arg-type]
    return {"inputs": inputs_of(inputs), "precision": precision, "trust_remote_code": trust, "store": opened}


def is_main_process() -> bool:
    from focusgui import processes

    return processes.state().is_main_process

"""Teach a frozen multimodal model to operate a phone or web page by sight and sound."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from focusgui.actions import Action as Action
    from focusgui.actions import ActionType as ActionType
    from focusgui.agent import Agent as Agent
    from focusgui.analysis.ablation import ablate as ablate
    from focusgui.analysis.probe import probe as probe
    from focusgui.backbones import load_backbone as load_backbone
    from focusgui.checkup import doctor as doctor
    from focusgui.datasets import load_episodes as load_episodes
    from focusgui.demonstration import demo as demo
    from focusgui.devices import open_device as open_device
    from focusgui.devices.android import Android as Android
    from focusgui.devices.base import Device as Device
    from focusgui.devices.browser import Browser as Browser
    from focusgui.devices.sandbox import Sandbox as Sandbox
    from focusgui.devices.sandbox import write_sandbox as write_sandbox
    from focusgui.engine.encode import Engine as Engine
    from focusgui.engine.store import Store as Store
    from focusgui.errors import FocusError as FocusError
    from focusgui.evaluation import evaluate as evaluate
    from focusgui.inspection import inspect as inspect
    from focusgui.live.endpoint import Endpoint as Endpoint
    from focusgui.live.loop import Outcome as Outcome
    from focusgui.live.loop import run as run
    from focusgui.live.recorder import record as record
    from focusgui.live.server import serve as serve
    from focusgui.observation import Observation as Observation
    from focusgui.report import write_report as write_report
    from focusgui.scoring import score as score
    from focusgui.settings import Inputs as Inputs
    from focusgui.training import train as train

# Imported on first use, so that `--help` and scoring never wait for torch.
_HOMES = {
    "Action": "actions",
    "ActionType": "actions",
    "Agent": "agent",
    "Android": "devices.android",
    "Browser": "devices.browser",
    "Device": "devices.base",
    "Endpoint": "live.endpoint",
    "Engine": "engine.encode",
    "FocusError": "errors",
    "Inputs": "settings",
    "Observation": "observation",
    "Outcome": "live.loop",
    "Sandbox": "devices.sandbox",
    "Store": "engine.store",
    "ablate": "analysis.ablation",
    "demo": "demonstration",
    "doctor": "checkup",
    "evaluate": "evaluation",
    "inspect": "inspection",
    "load_backbone": "backbones",
    "load_episodes": "datasets",
    "open_device": "devices",
    "probe": "analysis.probe",
    "record": "live.recorder",
    "run": "live.loop",
    "score": "scoring",
    "serve": "live.server",
    "train": "training",
    "write_report": "report",
    "write_sandbox": "devices.sandbox",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'focusgui' has no attribute {name!r}")
    return getattr(import_module(f"focusgui.{_HOMES[name]}"), name)

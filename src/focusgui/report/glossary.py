"""The names of methods and channels, in plain words. The page explains those that its runs have."""

from focusgui.report.sources import Found

METHODS = {
    "focus": "One small trained model reads the goal's words, the screen's elements, the history, the sound "
    "and the clip, and picks an action and its target.",
    "frozen": "The large model as it is, with no training.",
    "paper": "The paper's adapter. It weighs seven channels afresh at each step, and nudges the large "
    "model's prompt.",
    "uniform": "The paper's adapter with equal weights on all channels.",
    "static": "The paper's adapter with learned weights that are the same at every step.",
    "concat": "The paper's adapter with the channels joined, and not weighed.",
    "fullmodal": "The paper's adapter with the full channel alone.",
    "constant": "One learned nudge for all steps. It shows what format and usual actions alone give.",
    "lora": "Low-rank changes to the large model's decoder.",
}
CHANNELS = {
    "goal": "The words of the goal.",
    "history": "The earlier actions, and what they touched.",
    "screen": "The current screenshot.",
    **dict.fromkeys(("sound", "audio"), "What was heard since the last action."),
    **dict.fromkeys(("clip", "video"), "What moved on the screen since the last action."),
    "text": "The prompt's text: the goal and the earlier actions.",
    "state": "The step's number and the history's length.",
    "full": "The whole prompt at once.",
    "spatial": "Where on the screenshot the large model looks.",
}


def methods(found: Found) -> dict[str, str]:
    used = {result.settings.get("method") for result in found.results}
    return {name: meaning for name, meaning in METHODS.items() if name in used}


def channels(found: Found) -> dict[str, str]:
    lines = (line for result in found.results for _, line in result.answers(1))
    used = {name for line in lines if line for name in line.priorities or ()}
    return {name: meaning for name, meaning in CHANNELS.items() if name in used}

"""Write sandbox episodes, train, and compare methods on unseen ones."""

from pathlib import Path

from focusgui.core.settings import Inputs
from focusgui.devices.sandbox import write_sandbox
from focusgui.engine.encode import open_engine
from focusgui.evaluation import evaluate
from focusgui.report import write_report
from focusgui.scoring.metrics import Metrics
from focusgui.system.outputs import require_unused
from focusgui.system.progress import note
from focusgui.training import train

# Less data and a smaller screen than the defaults, to finish in minutes on a laptop.
TRAIN_EPISODES, TEST_EPISODES = 70, 25
INPUTS = Inputs(screen_pixels=384 * 768, history_pixels=64 * 128, frame_pixels=64 * 128)


def demo(out: str | Path) -> dict[str, Metrics]:
    """Each method's scores on labels, layouts and voices that training never saw. It ends with a report."""
    out, results = Path(out), dict[str, Metrics]()
    require_unused(out)
    write_sandbox(out / "train", TRAIN_EPISODES)
    write_sandbox(out / "test", TEST_EPISODES, pool="test")
    engine = open_engine("lite")
    for method in ("focus", "frozen", "constant", "paper"):
        note(f"\nMethod: {method}")
        if method == "frozen":
            engine, agent = open_engine("compact", INPUTS), None
        else:
            agent = train(out / "train", engine, out / method / "adapter", method=method, dev=[])
        results[method] = own = evaluate(
            out / "test", agent, out / method / "eval", backbone=engine, split="all"
        )
        note(f"{method} finished {own['success_rate']:.0%} of {TEST_EPISODES} unseen episodes")
    write_report([out / name for name in results], out / "report.html")
    return results

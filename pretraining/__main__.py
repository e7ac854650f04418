"""Make the starter adapter: record errands on generated pages, and train `focus` on them."""

import argparse
import math
import shutil
import subprocess
from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from playwright.sync_api import sync_playwright
from torch import Tensor, nn

from focusgui.core.episodes import Episode, Step, in_every_wording, steps_of
from focusgui.core.media import Sound
from focusgui.devices.browser.launch import find_chromium
from focusgui.engine.encode import open_engine
from focusgui.methods import checkpoint
from focusgui.methods.focus import Focus
from focusgui.methods.focus.icons import Icons
from focusgui.methods.focus.network import Network
from focusgui.senses.events import Event, Happening
from focusgui.system.progress import track
from focusgui.training.loop import fit
from pretraining import forms, icons, lists, pointing, records
from pretraining.kit import STYLES
from pretraining.recording import Recorder
from pretraining.remix import remixed

# Of each family: plain pages and busy ones.
PAGES = {
    pointing.named: (104, 36),
    pointing.toolbar: (94, 24),
    pointing.placed: (58, 24),
    pointing.nested: (52, 24),
    pointing.spoken: (22, 0),
    forms.form: (174, 132),
    forms.single: (80, 48),
    forms.choices: (66, 36),
    lists.rows: (110, 48),
    lists.messages: (58, 48),
    records.records: (132, 96),
}
REMIXES = 2400
BUSY = 1000  # the first busy page's number
HELD = 25  # one page in so many calibrates the confidence, and is not trained on
# These would learn the pages by heart. They stay blank, for users' demonstrations.
PRODUCTS = "wanted asked sought seen step thing shift reader.asked reader.meant reader.always".split()


class Starter(Focus):
    """Its network goes on from one `fit` to the next."""

    def __init__(self, icons: Icons, seed: int) -> None:
        super().__init__(
            open_engine("lite"), self.settings_for("focus", seed=seed, batch=32, without=("starter",))
        )
        self.icons, self.earlier = icons.state_dict(), dict[str, Tensor]()

    def waited(self, steps: Sequence[Step]) -> tuple[Sound, list[Event]]:
        """Only words. A synthetic voice repeats itself exactly, and would pass for an application's chime."""
        sound, events = super().waited(steps)
        return sound[:0], [own for own in events if own.kind == Happening.SAID]

    def untaught(self) -> Network:
        network = super().untaught()
        if self.earlier:
            network.load_state_dict(self.earlier)
        network.icons.load_state_dict(self.icons)
        for name in PRODUCTS:
            network.get_submodule(name).requires_grad_(False)
        return network

    def learn(self, episodes: Sequence[Episode], **settings: float) -> None:
        parts = {False: list[Episode](), True: list[Episode]()}
        for episode in episodes:
            parts[int(episode.id.split("-")[0]) % HELD == 0].append(episode)
        optimise = partial(fit, self.settings.model_copy(update=settings), None)
        self.fit(in_every_wording(parts[False]), steps_of(parts[True]), optimise)
        self.earlier = halved(self.model.network)


def halved(module: nn.Module) -> dict[str, Tensor]:
    return {name: own.half() if own.is_floating_point() else own for name, own in module.state_dict().items()}


def save(learner: Starter, episodes: Sequence[Episode], out: Path) -> None:
    engine, settings = learner.engine, learner.settings
    learner.doubt.threshold.fill_(-math.inf)  # no topic is foreign to it, so only its confidence stops it
    config = checkpoint.AdapterConfig(
        backbone=engine.frozen.name,
        revision=None,
        identity=engine.frozen.identity,
        inputs=engine.frozen.inputs,
        training=settings,
        train_episodes=[],  # nobody else has them
        dev_episodes=[],
        dev_losses=[],
        apps=Counter(f"generated {episode.app}" for episode in episodes),
    )
    shutil.rmtree(out, ignore_errors=True)
    checkpoint.save(out, config, halved(learner), None)
    (out / checkpoint.CARD).unlink()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--work", type=Path, default=Path("runs", "pretraining"), help="for all that it makes"
    )
    parser.add_argument("--seed", type=int, default=0, help="of the training; the pages are always the same")
    args = parser.parse_args()
    (media := args.work / "media").mkdir(parents=True, exist_ok=True)
    npm = ["npm", "install", "--silent", "--ignore-scripts", "--prefix", args.work]
    subprocess.run([*npm, *STYLES["packages"]], check=True)
    pages = [
        (family, BUSY * busy + number, bool(busy))
        for family, counts in PAGES.items()
        for busy, count in enumerate(counts)
        for number in range(count)
    ]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_chromium(), args=["--hide-scrollbars"])
        stamps = list(icons.stamps(browser.new_page(), modules := args.work / "node_modules"))
        recorder = Recorder(browser.new_page(), modules, media)
        episodes = [episode for page in track(pages, "Recording") for episode in recorder.episodes(*page)]
    learner = Starter(icons.trained(stamps), args.seed)
    learner.learn(episodes, epochs=5)
    episodes += remixed(steps_of(episodes), learner.engine.senses, range(REMIXES))
    learner.learn(episodes, epochs=1, learning_rate=2e-3)
    save(learner, episodes, out := args.work / checkpoint.STARTER.name)
    print(f"Wrote {out}. To ship it, put it in place of {checkpoint.STARTER}")


if __name__ == "__main__":
    main()

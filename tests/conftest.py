import json
import shutil
from pathlib import Path

import pytest
from huggingface_hub.constants import HF_HOME
from hypothesis import settings

import focusgui
import random_models

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=100, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _private_store(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        # Models stay in their usual cache.
        patch.setenv("HF_HOME", HF_HOME)
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def shared():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real episodes and scorer cases are not beside this checkout")
    return folder


@pytest.fixture(scope="session")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data") / "sandbox"
    focusgui.write_sandbox(folder, episodes=10)
    return folder


@pytest.fixture
def edited(data, tmp_path):
    """A copy of the data, with its rows changed in place by a function."""

    def make(change=lambda rows: None):
        folder = shutil.copytree(data, tmp_path / "edited")
        rows = json.loads((folder / "merged_sorted.json").read_text())
        change(rows)
        (folder / "merged_sorted.json").write_text(json.dumps(rows))
        return folder

    return make


@pytest.fixture(scope="session")
def inputs(tmp_path_factory):
    whisper = random_models.whisper(tmp_path_factory.mktemp("whisper"))
    return focusgui.Inputs(screen_pixels=192 * 384, frames=3, whisper=whisper, system="Act on the phone.")


@pytest.fixture(scope="session")
def models(tmp_path_factory):
    return {
        name: getattr(random_models, name)(tmp_path_factory.mktemp(name)) for name in ("smolvlm", "qwen_omni")
    }


@pytest.fixture(scope="session", params=["smolvlm", "qwen_omni"])
def engine(request, models, inputs):
    return focusgui.Engine(focusgui.load_backbone(models[request.param], inputs, "float32"))


@pytest.fixture(scope="session")
def smol(models, inputs):
    """For tests of what does not depend on the backbone."""
    return focusgui.load_backbone(models["smolvlm"], inputs, "float32")

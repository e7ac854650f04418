"""The senses hear synthetic speech, with Whisper's real weights."""

from random import Random

import pytest

import focusgui
from focusgui import Inputs
from focusgui.devices.sandbox.pools import POOLS
from focusgui.devices.sandbox.sounds import effect, in_room
from focusgui.devices.sandbox.speech import speak
from focusgui.engine.encode import open_engine


@pytest.mark.model
def test_hints_spell_what_was_said_and_are_not_heard_unless_said():
    ears, rng = open_engine("lite").frozen.ears, Random(0)
    said = in_room(rng, speak("Please call Stephen now.", POOLS["train"].voices[0], 140, 50))
    assert "Stephen" in ears.words(said, "Contacts, Stephen, Maria")
    assert "Steven" in ears.words(said, "Contacts, Steven, Maria")
    assert "Maria" not in ears.words(said, "Contacts, Maria")
    assert "Maria" not in ears.words(in_room(rng, effect(rng, "bell")), "Contacts, Maria")


@pytest.mark.model
def test_a_spotted_word_is_spelt_as_wanted_and_only_if_it_was_said():
    ears, rng = open_engine("lite").frozen.ears, Random(0)
    said = in_room(rng, speak("Please call Stephen now.", POOLS["train"].voices[0], 140, 50))
    assert all(name in ears.spot(said, [name]) for name in ("Stephen", "Steven"))
    assert not any(name in ears.spot(said, [name]) for name in ("Maria", "Seventeen", "北京"))


def test_lite_has_a_larger_whisper_unless_one_is_named():
    engine = open_engine("lite", given := Inputs(seconds=10))
    assert (engine.frozen.inputs.whisper, engine.frozen.inputs.seconds) == ("openai/whisper-base", 10)
    assert open_engine(engine, given) is open_engine(engine, engine.frozen.inputs) is engine
    tiny = Inputs(whisper=given.whisper)
    assert open_engine("lite", tiny).frozen.inputs.whisper == "openai/whisper-tiny"
    with pytest.raises(focusgui.FocusError, match="other input settings"):
        open_engine(engine, Inputs(seconds=10, whisper=given.whisper))

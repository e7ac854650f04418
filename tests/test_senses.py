"""What the senses find in screens that Chromium drew, and in sounds and clips."""

from random import Random

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from focusgui import Browser
from focusgui.core.actions import SWIPES
from focusgui.core.media import Clip
from focusgui.devices.sandbox import clips
from focusgui.devices.sandbox.sounds import EFFECTS, effect
from focusgui.senses import meaning
from focusgui.senses.clip import regions
from focusgui.senses.screen import Kind, read_screen
from focusgui.senses.sound import stretches

SCREEN = Image.new("RGB", (540, 1080), "white")
PAGE = """
<p>Read the <a id=link href=#>manual</a> before noon<p><a id=two href=#>2</a> <a href=#>3</a>
<p>Town: <input id=field style="font:inherit;width:8em">
<p><button id=save style="font:inherit;padding:.5em">Save</button>
<p><svg id=icon width=1.4em height=1.4em viewBox="0 0 4 4"><path d="M0 0 4 2 0 4 1 2Z" fill=red /></svg>"""
BOXES = "[...document.querySelectorAll('[id]')].map((e) => [e.id, e.getBoundingClientRect().toJSON()])"


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    (page := tmp_path_factory.mktemp("page") / "blank.html").write_text("<!doctype html>")
    with Browser(page.as_uri(), viewport=(900, 700)) as opened:
        yield opened


@pytest.mark.parametrize(("scheme", "size"), [("light", 14), ("dark", 14), ("light", 32)])
def test_words_links_fields_and_icons_are_found_in_their_boxes(browser, scheme, size):
    browser.evaluate("html => (document.body.innerHTML = html)", PAGE)
    browser.evaluate(f"document.documentElement.style.colorScheme = '{scheme}'")
    browser.evaluate(f"document.body.style.font = \"{size}px 'DejaVu Sans'\"")
    screen, found = read_screen(browser.screenshot()), {}
    for name, box in browser.evaluate(BOXES):
        centres = ((e, (e.box[:2] + e.box[2:]) / 2) for e in screen.elements)
        inside = (
            e for e, (x, y) in centres if box["left"] < x < box["right"] and box["top"] < y < box["bottom"]
        )
        found[name] = {element.text or element.kind for element in inside}
    assert found["link"] == {"manual"} and found["two"] == {"2"} and "Save" in found["save"]
    assert Kind.FRAME in found["field"] and found["icon"]
    assert {"Read the", "before noon", "Town:"} <= {element.text for element in screen.elements}


@settings(max_examples=25)
@given(st.integers(1, 300), st.integers(1, 300), st.integers(1, 40), st.integers(0, 99))
def test_any_picture_gives_elements_on_the_screen(width, height, grain, seed):
    noise = np.random.default_rng(seed).integers(
        0, 256, (1 + height // grain, 1 + width // grain, 3), np.uint8
    )
    screen = read_screen(Image.fromarray(noise).resize((width, height), seed % 2 * 3))
    assert np.isfinite(screen.looks).all() and len(screen.looks) == len(screen.elements)
    assert all(0 <= e.box[0] < e.box[2] <= screen.size[0] for e in screen.elements)
    assert all(0 <= e.box[1] < e.box[3] <= screen.size[1] for e in screen.elements)


@pytest.mark.parametrize("kind", SWIPES)
def test_a_region_has_the_direction_of_the_dot(kind):
    [looks], *_ = regions(clips.film(SCREEN, clips.moving_dot(Random(0), kind)))
    start, end = SWIPES[kind]
    assert np.sign((looks[6:8] - looks[8:10]).round(1)).tolist() == np.sign(np.subtract(end, start)).tolist()


def test_regions_come_in_time_order_with_their_boxes():
    boxes = (0, 0, 200, 100), (300, 900, 500, 1000)
    *_, found = regions(clips.film(SCREEN, clips.flashes(Random(0), boxes)))
    assert found * np.tile(SCREEN.size, 2) == pytest.approx(np.array(boxes), abs=12)
    assert not len(regions(Clip((SCREEN,) * 4))[0])


def test_a_stretch_follows_the_cue_and_not_the_hum_or_the_window():
    def heard(name, seconds, start, pitch):
        wave = 0.02 * np.sin(2 * np.pi * pitch * np.arange(seconds * 16000) / 16000)
        cue = effect(Random(0), name)
        wave[start : start + len(cue)] += 0.5 * cue
        looks, ago = stretches(wave.astype(np.float32))
        own = np.abs(seconds - ago[:, 0] - start / 16000).argmin()
        assert seconds - ago[own, 0] == pytest.approx(start / 16000, abs=0.25)
        return looks[own]

    first, second = (
        np.array([heard(name, *how) for name in EFFECTS]) for how in ((2, 4000, 120), (3, 25000, 200))
    )
    assert np.linalg.norm(first[:, None] - second, axis=2).argmin(1).tolist() == [0, 1, 2, 3]
    assert not len(stretches(np.zeros(16000, np.float32))[0])


@pytest.mark.model
def test_meanings_cross_languages_and_know_no_pin():
    delete, erase, chinese, weather = meaning.phrases(["Delete", "erase", "删除", "weather"]).astype(float)
    assert min(delete @ erase, delete @ chinese) > 0.3 + delete @ weather
    first, second = (meaning.sentence(f"Unlock 手机 with {pin}") for pin in (4821, 7093))
    assert first.words == ["Unlock", "手", "机", "with", "4821"] and first.rarity[0] > first.rarity[3]
    assert all(np.array_equal(*pair) for pair in zip(first[1:], second[1:], strict=True))


def test_the_sentence_encoder_gives_what_transformers_does():
    from transformers import BertModel

    tokenizer, ours = meaning._encoder()
    ids = torch.tensor(
        [tokenizer.encode(text).ids[:6] for text in ("Pause when the bell rings", "听到铃声时暂停视频")]
    )
    real = torch.tensor([[1] * 6, [1] * 4 + [0] * 2])
    stock = BertModel.from_pretrained(meaning.MODEL, revision=meaning.REVISION)
    expected = stock(ids, real, output_hidden_states=True).hidden_states
    torch.testing.assert_close(tuple(ours(ids, real.bool())), expected, atol=1e-4, rtol=1e-4)


def test_a_phrases_meaning_does_not_depend_on_what_is_read_with_it():
    texts = [
        "a",
        "Save changes",
        "one two three four five six seven eight nine ten eleven twelve",
        *"bcdefghij",
    ]
    meaning._known.clear()
    together = meaning.phrases(texts)
    meaning._known.clear()
    assert all((meaning.phrases([text])[0] == own).all() for text, own in zip(texts, together, strict=True))

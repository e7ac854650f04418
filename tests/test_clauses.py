"""How a goal is parted into clauses, and which of them is due."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from focusgui.methods.focus.features import SPENT
from focusgui.methods.focus.progress import DUE, TAKEN, TYPES, Progress
from focusgui.senses import clauses
from focusgui.senses.meaning import WIDTH, WORD, sentence


def outlines(text):
    spans = np.array([found.span() for found in WORD.finditer(text)], int).reshape(-1, 2)
    parts = clauses.parts(text, spans, np.array([text[a:b] in ("and", "then") for a, b in spans], bool))
    names = clauses.names(text, spans)
    return [clauses.blanked(text, spans[parts == n], names[parts == n]) for n in np.unique(parts)]


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("Open Main Castle, and then type 42.", ["Open X", "and then type X"]),
        ('Reply "yes, and then no" to Ada', ["Reply X to X"]),
        ("Tap 'the end' when it's Ada's turn", ["Tap X when it's X's turn"]),
        ("write to ada@example.com. Send it", ["write to ada@example.com", "Send it"]),
        ("go back\ngo home", ["go back", "go home"]),
        ("打开“设置”，再返回。", ["打开X", "再返回"]),
    ],
)
def test_clauses_end_at_stops_and_joining_words_but_not_inside_quotes(text, wanted):
    assert outlines(text) == wanted


@given(st.text("aB1 ,.'\"“\n好，", max_size=30))
def test_any_text_has_no_more_clauses_than_words(text):
    assert len(outlines(text)) <= max(1, sum(word[0].isalnum() for word in WORD.findall(text)))


@pytest.mark.model
def test_goals_that_differ_only_in_names_have_one_outline_and_other_languages_have_joining_words():
    first, second = sentence("Call Ada and type 'tea'"), sentence('Call Sam Lee and type "two figs"')
    assert (first.outline == second.outline).all() and (first.clauses == second.clauses).all()
    assert len(first.clauses) == len(sentence("ouvre le menu et ferme la page").clauses) == 2


@given(st.integers(1, 4), st.lists(st.integers(1, TYPES - 1), min_size=1, max_size=6), st.integers(0, 99))
def test_a_place_is_a_distribution_that_padding_does_not_change(count, deeds, seed):
    torch.manual_seed(seed)
    progress, steps = Progress(), len(deeds)
    progress.meant.normal_(0, 0.1)
    meanings, spent, shown = torch.randn(1, 6, WIDTH), torch.rand(1, steps + 3, 6, SPENT), torch.rand(1, 6)
    counts, done = torch.tensor([count]), torch.tensor([[*deeds, 0, 0]])
    place = progress(meanings, counts, done, spent, shown)
    own = progress(meanings[:, :count], counts, done[:, :steps], spent[:, :-2, :count], shown[:, :count])
    torch.testing.assert_close(place.stages[:, :count], own.stages, atol=1e-4, rtol=0)
    assert (place.acting.sum() + own.outlook[0, TAKEN + 1]).item() == pytest.approx(1, abs=1e-4)
    assert (place.stages[..., DUE] >= 0).all() and not place.stages[:, count:].any()


def test_an_action_that_used_a_clauses_words_makes_the_next_one_due():
    spent = torch.zeros(1, 2, 3, SPENT)
    spent[0, 1, 1, :2] = 1
    place = Progress()(
        torch.zeros(1, 3, WIDTH), torch.tensor([3]), torch.tensor([[1]]), spent, torch.zeros(1, 3)
    )
    assert place.acting.argmax() == 2

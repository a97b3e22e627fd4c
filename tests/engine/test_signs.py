"""Signs and comparisons are part of a question."""

import random

import pytest

from askwell.engine.knowledge.editing import upsert_entry
from askwell.engine.text.normalization import normalize_text

PAIRS = [
    ("Can I store it at 5°C?", "Can I store it at -5°C?"),
    ("What does a parcel <5 kg cost?", "What does a parcel >5 kg cost?"),
    ("Is shipping free for orders <= $50?", "Is shipping free for orders > $50?"),
    ("可以在5度保存吗", "可以在－5度保存吗"),
    ("Do you have staff in UTC+8?", "Do you have staff in UTC-8?"),
    ("Can O+ donors give plasma?", "Can O- donors give plasma?"),
]


@pytest.mark.parametrize("encoder", ["none", "auto"])
def test_question_with_another_sign_does_not_match_or_overwrite_the_answer(create_bot, encoder):
    bot = create_bot([(stored, f"Answer {index}") for index, (stored, _) in enumerate(PAIRS)], encoder=encoder)
    assert [bot.ask(other).outcome for _, other in PAIRS] == ["fallback"] * len(PAIRS)
    for index, (_, other) in enumerate(PAIRS):
        upsert_entry(bot.database, other, f"Other {index}", author="terminal")
    for index, (stored, other) in enumerate(PAIRS):
        assert (bot.ask(stored).answer, bot.ask(other).answer) == (f"Answer {index}", f"Other {index}")


@pytest.mark.parametrize(
    ("text", "same_text"),
    [
        ("covid-19 from 9-5", "covid 19 from 9 5"),
        ("at −5", "at -5"),
        ("＜ 5 kg", "<5kg"),
        ("<= 5", "≤5"),
        ("menu -> save - then quit", "menu save then quit"),
    ],
)
def test_hyphens_arrows_and_sign_variants_normalize_equally(text, same_text):
    assert normalize_text(text) == normalize_text(same_text)


def test_numbers_with_different_signs_normalize_differently():
    rng = random.Random(0)
    for _ in range(200):
        before, index, after = rng.choice(["", "at ", "低于", "("]), rng.randrange(1000), rng.choice(["", " kg", "度"])
        texts = [f"{before}{sign}{index}{after}" for sign in ("", "-", "+", "<", ">", "≤", "≥", "<-", ">-")]
        assert len(set(map(normalize_text, texts))) == len(texts)

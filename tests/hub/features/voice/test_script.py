import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hub.features.voice.script import speakable


@pytest.mark.parametrize(
    ("markdown", "spoken"),
    [
        ("# Plan\n\n**Buy** *milk* and ~~eggs~~", "Plan.\nBuy milk and eggs."),
        ("- one\n- two\n\n3. three\n4. four", "one.\ntwo.\n3. three.\n4. four."),
        ("Run this:\n```sh\nrm -rf build\n```\nThen `make test`.", "Run this:\nThen make test."),
        ("See [the docs](https://example.com/a_b).", "See the docs."),
        ("See https://www.example.com/a/b?c=1, or http://example.org.", "See example.com, or example.org."),
        ("| Day | Cost |\n|---|---|\n| Monday | $5 |", "Day, Cost.\nMonday, $5."),
        ("> Done 👍🏽 🇩🇪\n\n---\n\n![a chart](x.png)", "Done.\na chart."),
        ("2*3*4 is 24, in load_user_row", "2 * 3 * 4 is 24, in load_user_row."),
        ("Привет, **мир**! 你好。", "Привет, мир! 你好。"),
        ("```\nonly code\n```\n🚀", ""),
    ],
)
def test_markdown_is_read_as_plain_sentences(markdown, spoken):
    assert speakable(markdown, 4000) == (spoken, True)


def test_a_long_answer_is_cut_after_a_sentence():
    assert speakable("One is here. Two is here. Three is here.", 30) == ("One is here. Two is here.", False)


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.text("ab 1.\n*_`#|[]()>-🚀\0"), st.integers(1, 40))
def test_speech_stays_within_the_limit(markdown, limit):
    text, whole = speakable(markdown, limit)
    assert len(text) <= limit
    assert whole == (text == speakable(markdown, 10_000)[0])

"""Markdown as models write it, which is looser than CommonMark and not always in English."""

import pytest

from tests.adapters.markdown.apps import on_telegram, pieces, shown
from tests.adapters.markdown.test_rendering import markup, on_both
from tests.emulators.telegram.markup import with_automatic_links


@on_both
@pytest.mark.parametrize(
    ("source", "reads"),
    [
        ("So:\n$$\na^2\n- b_1 \\cdot b_2\n=\nc\n$$\nDone.", "So:\n\na^2\n- b_1 \\cdot b_2\n=\nc\n\nDone."),
        ("\\[\nx_1 \\, y_1\n\\]", "x_1 \\, y_1"),
        ("So:\n$$\nx\n=\ny\n$$.\nDone.", "So:\n\nx\n=\ny.\n\nDone."),
        ("$$\na \\\\\n\n- b\n$$", "a \\\\\n\n- b"),
        ("$$ |a| + |b|\n- c $$", "|a| + |b|\n- c"),
        ("- It is $$\n  a\n  - b\n  $$", "• It is\n\na\n- b"),
        ("Run kill $$\nand then echo $$", "Run kill $$\nand then echo $$"),
        ("\\(f(x)\\) / \\( a - b \\) is $O(n)$ \\(roughly\\), see \\[a\\]", "f(x) / a - b is O(n) (roughly), see [a]"),
        ("1. a\n\nDo it.\n\n1. b\n\nCons:\n\n1. c", "1. a\n\nDo it.\n\n2. b\n\nCons:\n\n1. c"),
        ("```md\n# T\n```py\nx\n```\n```\n*after*", "# T\n```py\nx\n```\n\nafter"),
        ("**ข้อควรระวัง:**ภาษาไทย **Важно:**текст", "ข้อควรระวัง:ภาษาไทย Важно:текст"),
        ("$$E = mc^2$$", "E = mc^2"),
        ("Let \\(a_1 * b_1 * c\\) and $\\{x_i\\}$ be $n$ things", "Let a_1 * b_1 * c and \\{x_i\\} be n things"),
        ("其中$x_1$是变量", "其中x_1是变量"),
        ("It was $5, then **$10**, and $3-$4 with tax", "It was $5, then $10, and $3-$4 with tax"),
        ("PATH=$HOME_DIR/bin:$PATH and 5$ or 6$", "PATH=$HOME_DIR/bin:$PATH and 5$ or 6$"),
        ("\\[draft\\] notes", "[draft] notes"),
        ("1. a\n- x\n1. b\n- y\n\n1. c", "1. a\n\n• x\n\n2. b\n\n• y\n\n3. c"),
        ("1. a\n2. b\n\n- x\n\n1. c\n\n# Next\n\n1. d", "1. a\n2. b\n\n• x\n\n1. c\n\nNext\n\n1. d"),
        ("- [x] built\n- [ ] shipped", "• ☑ built\n• ☐ shipped"),
        ("| a | b |\n|-|-|\n| one<br>two | `<br>` |", "a: one\n  two\nb: <br>"),
        ("**注意：**这是重点，即**「引用」**部分", "注意：这是重点，即「引用」部分"),
        ("**스크립트(script)**는 됩니다", "스크립트(script)는 됩니다"),
        ("**تنبيه:** هذا مهم", "تنبيه: هذا مهم"),
        ("[1]: https://example.com/unused", "[1]: https://example.com/unused"),
    ],
)
def test_it_reads_as_it_was_meant(app, source, reads):
    assert shown(app, source) == [reads]


def test_a_link_may_be_defined_below():
    source = "See [the docs][1].\n\n[1]: https://example.com/docs"
    assert markup("telegram", source) == 'See <a href="https://example.com/docs">the docs</a>.'


@pytest.mark.parametrize(
    ("source", "written"),
    [
        (
            "Main.java, model.pt and logger.info.",
            "<code>Main.java</code>, <code>model.pt</code> and <code>logger.info</code>.",
        ),
        ("请看config.sh。", "请看<code>config.sh</code>。"),
        ("a.py,b.py", "<code>a.py</code>,<code>b.py</code>"),
        ("file=src/main.py:12", "file=<code>src/main.py</code>:12"),
        ("src.app/main.py", "<code>src.app/main.py</code>"),
        ("scipy.io/wav.py or my.app/Contents", "<code>scipy.io/wav.py</code> or <code>my.app/Contents</code>"),
        ("call user.name(1)", "call <code>user.name</code>(1)"),
    ],
)
def test_a_name_that_ends_like_a_domain_is_not_linked(source, written):
    assert markup("telegram", source) == written
    assert with_automatic_links(source, [])
    assert {each["type"] for each in with_automatic_links(*on_telegram(pieces("telegram", source)[0]))} == {"code"}


def test_an_address_ends_at_a_full_width_stop():
    source = "请访问https://example.com/a_b。然后看2"
    link = '<a href="https://example.com/a_b">https://example.com/a_b</a>'
    assert markup("telegram", source) == f"请访问{link}。然后看2"
    assert markup("discord", source) == "请访问<https://example.com/a_b>。然后看2"


@pytest.mark.parametrize(
    "text",
    ["example.com", "www.example.de", "example.io/docs", "https://a.io/b.py", "me@example.de", "Node.js, e.g. 3.14"],
)
def test_real_addresses_and_other_dotted_words_are_left_alone(text):
    assert markup("telegram", text) == text

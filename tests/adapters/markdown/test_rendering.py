import pytest

from tests.adapters.markdown.apps import DIALECTS, on_telegram, pieces, shown

on_both = pytest.mark.parametrize("app", DIALECTS)


def markup(app, source):
    (piece,) = pieces(app, source)
    return piece.markup


@pytest.mark.parametrize(
    ("source", "telegram", "discord"),
    [
        ("**b** *i* ~~s~~ `c`", "<b>b</b> <i>i</i> <s>s</s> <code>c</code>", "**b** *i* ~~s~~ `c`"),
        ("# Title\ntext", "<b>Title</b>\n\ntext", "**Title**\n\ntext"),
        ("- a\n  - b\n- c", "• a\n  • b\n• c", "• a\n  • b\n• c"),
        ("1. a\n1. b\n\ntext\n\n7. c", "1. a\n2. b\n\ntext\n\n7. c", "1. a\n2. b\n\ntext\n\n7. c"),
        ("> a\n> > b", "<blockquote>a\n\nb</blockquote>", "> a\n> \n> b"),
        ("[a](https://b.c/?d&e)", '<a href="https://b.c/?d&amp;e">a</a>', "[a](<https://b.c/?d&e>)"),
        ("```c#\nx < y\n```", '<pre><code class="language-c#">x &lt; y</code></pre>', "```c#\nx < y\n```"),
        (r"1\. a\_b \*c\*", "1. a_b *c*", r"1. a_b \*c\*"),
        ("\x1b[31mred\x1b[0m\x00", "red", "red"),
    ],
)
def test_markdown_becomes_each_apps_own_markup(source, telegram, discord):
    assert markup("telegram", source) == telegram
    assert markup("discord", source) == discord


@on_both
@pytest.mark.parametrize(
    "text",
    [
        "load_user_row and _private",
        "Map<K,V> && x",
        "<b>not html</b> <br>",
        "__init__.py",
        "2*3*4",
        "src/*.py and tests/*.py",
        "a || b || c",
        "[error]: timeout",
        "https://example.com/a_b_c/~d?e=*",
        "@everyone <@&123> <t:1700000000>",
        r"C:\Users\me\.ssh and \\server\share",
        r"\d+\.\d+",
        "-# small",
        "#",
        "**half a stream",
    ],
)
def test_literal_text_is_shown_unchanged(app, text):
    assert shown(app, text) == [text]


@on_both
def test_many_code_spans_all_stay_code(app):
    spans = [f"name_{number}" for number in range(20)]
    source = " ".join(f"`{span}`" for span in spans) + " and ```a b``` inside **a** sentence"
    assert shown(app, source) == [" ".join(spans) + " and a b inside a sentence"]
    assert markup(app, source).count("</code>" if app == "telegram" else "`") == (21 if app == "telegram" else 42)


@on_both
def test_a_fence_inside_a_code_block_does_not_end_it(app):
    assert shown(app, "````md\n```py\na_b *c*\n```\n````") == ["```py\na_b *c*\n```"]


@on_both
@pytest.mark.parametrize("target", ["/srv/app/db.py#L7", "file:///srv/db.py", "javascript:alert(1)", "db.py"])
def test_a_link_to_something_local_is_a_plain_label(app, target):
    assert markup(app, f"see [the query]({target})") == "see the query"


@on_both
def test_a_link_that_the_app_would_drop_is_spelt_out(app):
    assert shown(app, "[it](http://localhost:3000)") == ["it (http://localhost:3000)"]


def test_plain_text_keeps_a_links_address():
    assert pieces("telegram", "**[a](https://b.c)**")[0].plain == "a (https://b.c)"


def test_discord_gets_no_escapes_inside_a_masked_link():
    assert markup("discord", "[a * b](https://c.d)") == r"a \* b (<https://c.d>)"


def test_telegram_does_not_take_a_file_name_for_a_site():
    assert markup("telegram", "see my_notes.md.") == "see <code>my_notes.md</code>."


def test_telegram_keeps_the_indentation_of_tabs():
    assert shown("telegram", "```\nif a:\n\tb\n```") == ["if a:\n    b"]


@on_both
def test_a_narrow_table_is_a_grid(app):
    assert shown(app, "|a|bb|\n|-|-|\n|日本|**c**|") == ["a    | bb\n-----+---\n日本 | c"]


@on_both
def test_a_wide_table_is_a_record_for_each_row(app):
    source = f"|name|about|\n|-|-|\n|a|{'x' * 50}|\n|b|`y|z`|"
    assert shown(app, source) == [f"name: a\nabout: {'x' * 50}\n\nname: b\nabout: y|z"]


@on_both
def test_a_table_with_one_very_wide_cell_keeps_every_cell_in_monospace(app):
    cells = [f"cell{number}" for number in range(160)]
    rows = [f"|{a}|{b}|" for a, b in zip(cells[::2], cells[1::2], strict=True)]
    source = "\n".join(["|k|v|", "|-|-|", f"|wide|{'w ' * 1250}|", *rows])
    words = " ".join(shown(app, source)).split()
    assert [word for word in words if word.startswith("cell")] == cells
    assert words.count("w") == 1250
    assert all(piece.markup.startswith(("<pre>", "```")) for piece in pieces(app, source))


@on_both
def test_deep_nesting_loses_no_text(app):
    assert "core" in (text := shown(app, ">" * 200 + " core\n\nafter")[0])
    assert text.endswith("after")


def test_telegram_gets_no_more_entities_than_it_shows():
    found = [on_telegram(piece)[1] for piece in pieces("telegram", "`a` " * 250)]
    assert sum(map(len, found)) == 250

import html
import re
from html.parser import HTMLParser

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from adapters.web.markup import to_html

TAGS = "p br a em strong s code pre div span button ul ol li blockquote hr table thead tbody tr th td h1 h2 h3 h4 h5 h6"
ATTRIBUTES = "href target rel class tabindex type data-copy aria-label aria-level start"
PIECES = [
    *("<img src=x onerror=alert(1)>", "<svg onload=alert(1)>", "<script>", "javascript:alert(1)", "data:text/html,x"),
    *("https://example.com/", "[", "](", ")", "![", "<", ">", '"', "'", "`", "```", "```html\n", "&#x6a;", "&quot;"),
    *("\n", "\n\n", " ", "| a | b |\n|:-:|--:|\n", "|", "# ", "> ", "- ", "7. ", "*", "**", "onclick=x", "\\"),
]


class Inert(HTMLParser):
    def handle_starttag(self, tag, attrs):
        assert tag in TAGS.split()
        for name, value in attrs:
            assert name in ATTRIBUTES.split()
            assert name != "href" or re.match("(?i)https?://|mailto:", value)


def shown(markup):
    return html.unescape(re.sub("<[^>]*>", "", markup))


@settings(max_examples=500, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join))
def test_nothing_that_an_agent_writes_is_active(source):
    Inert().feed(to_html(source))


def test_html_shows_as_text_and_an_image_as_a_link():
    markup = to_html("<b onclick=x>hi</b> ![chart](https://example.com/c.png)")
    assert shown(markup).strip() == "<b onclick=x>hi</b> chart"
    assert '<a href="https://example.com/c.png"' in markup


@pytest.mark.parametrize("language", ["python", "c#", "console", "diff", "nonsense", "", "raw"])
def test_code_is_kept_exactly(language):
    code = "\n  def f(a):\treturn a < 1 && '</code>'  # é\n\n"
    assert shown(to_html(f"```{language}\n{code}```").partition("<code>")[2]) == code


def test_code_is_coloured():
    assert '<span class="k">def</span>' in to_html("```py\ndef f(): pass\n```")


@pytest.mark.parametrize(
    ("source", "address"),
    [
        ("See https://example.com/a_b_c?x=1&y=2.", "https://example.com/a_b_c?x=1&amp;y=2"),
        ("(https://example.com/Claw_(tool))", "https://example.com/Claw_(tool)"),
        ("[see https://example.com/a]", "https://example.com/a"),
        ("https://example.com/?a[]=1", "https://example.com/?a[]=1"),
        ("请看https://example.com/a，然后", "https://example.com/a"),
        ("https://example.com/a然后", "https://example.com/a"),
        ("[https://one.example](https://two.example)", "https://two.example"),
    ],
)
def test_a_bare_address_is_a_link(source, address):
    assert re.findall('href="(.*?)"', to_html(source)) == [address]

"""Telegram's rules for text: its two markup parsers, entities, and the limits on length."""

import html
import itertools
import re

from linkify_it.tlds import TLDS

from tests.emulators.telegram.errors import require

ENTITY_TYPES = """bold italic underline strikethrough spoiler code pre text_link text_mention custom_emoji date_time url
    blockquote expandable_blockquote mention hashtag cashtag bot_command email phone_number"""
TAGS = {"b": "bold", "strong": "bold", "i": "italic", "em": "italic", "u": "underline", "ins": "underline"}
TAGS |= {"a": "text_link", "span": "spoiler", "tg-spoiler": "spoiler", "tg-emoji": "custom_emoji", "code": "code"}
TAGS |= dict.fromkeys(("s", "strike", "del"), "strikethrough")
TAGS |= {"pre": "pre", "blockquote": "blockquote", "tg-time": "date_time"}
MARKS = {"*": "bold", "_": "italic", "__": "underline", "~": "strikethrough", "||": "spoiler", "[": "text_link"}
MARKS |= {"![": "custom_emoji", ">": "blockquote"}
URL = re.compile(r"tg://\w|(https?://)?[^\s/:]+\.[^\s/:]+(:\d+)?([/?#]|$)")


def well_formed(condition: object, complaint: str) -> None:
    require(condition, f"can't parse entities: {complaint}")


def units(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2


def span(kind: str, before: str, after: str, url: str = "") -> dict:
    entity: dict = {"type": kind, "offset": units(before), "length": units(after) - units(before)}
    link: dict = {"url": url} if URL.match(url := url or after[len(before) :]) else {"length": 0}  # bad links vanish
    return entity | link if kind == "text_link" else entity


def unescape(text: str) -> str:
    return re.sub(r"&((lt|gt|amp|quot)(?![a-zA-Z])|#\d+|#x[\da-fA-F]+);?", lambda m: html.unescape(m[0]), text)


def parse_html(source: str) -> tuple[str, list[dict]]:
    text, entities = "", []
    stack: list[tuple[str, str, str, str]] = []
    for part in re.split(r"""(<(?:"[^"]*"|'[^']*'|[^>])*>?)""", source):
        if not part.startswith("<"):
            text += unescape(part)
            continue
        name, attributes = re.findall(r"(?s)</?([^\s>]*)(.*?)>?$", part)[0]
        name = name.lower()
        if part.startswith("</"):
            well_formed(stack and part.endswith(">") and not attributes.strip(), "Unexpected end tag")
            opened, kind, before, url = stack.pop()
            well_formed(name in ("", opened), f'Unmatched end tag, expected "</{opened}>", found "</{name}>"')
            entities.append(span(kind, before, text, url))
        else:
            well_formed(name in TAGS, f'Unsupported start tag "{name}"')
            valid = re.fullmatch(r"""(\s*[\w-]++(\s*=\s*("[^"]*"|'[^']*'|[a-zA-Z\d.-]+))?)*\s*""", attributes)
            well_formed(valid and part.endswith(">"), f'Unclosed start tag "{name}"')
            well_formed(name != "span" or "tg-spoiler" in attributes, 'Tag "span" must have class "tg-spoiler"')
            href = re.search(r"""href\s*=\s*(["'])(.*?)\1""", attributes)
            kind = "expandable_blockquote" if name == "blockquote" and "expandable" in attributes else TAGS[name]
            stack.append((name, kind, text, unescape(href[2]) if href else ""))
    well_formed(not stack, f'Can\'t find end tag corresponding to start tag "{stack and stack[-1][0]}"')
    return text, entities


def parse_markdown_v2(source: str) -> tuple[str, list[dict]]:
    text, entities = "", []
    stack: list[tuple[str, str]] = []
    code = r"```(?:[^\s`]+(?=\s))?\n?(?P<pre>(?:\\.|[^`\\])*)```|(?!```)`(?P<code>(?:\\.|[^`\\])*)`"
    for match in re.finditer(rf"(?s)\\[\x01-\x7e](?=.)|{code}|__|\|\||!\[|\](?:\((?:\\.|[^\\)])*\))?|.", source + "\n"):
        token, following, top = match[0], source[match.end() : match.end() + 1], stack[-1][0] if stack else ""
        quoted = any(mark == ">" for mark, _ in stack)
        if match.lastgroup:
            before, text = text, text + re.sub(r"\\([\x01-\x7e])", r"\1", match[match.lastgroup])
            entities.append(span(match.lastgroup, before, text))
        elif token == ">" and text[-1:] in ("", "\n"):
            stack += [] if quoted else [(">", text)]
        elif token == "||" and top == ">" and following in ("", "\n"):
            continue  # the "expandable" mark of a quotation
        elif token == "\n" and quoted and following != ">":
            well_formed(top == ">", f"Can't find end of {MARKS[top]} entity")
            entities.append(span("blockquote", stack.pop()[1], text))
            text += token
        elif (token[0] == "]" and top.endswith("[")) or (token == top and top not in ("[", "![", ">")):
            well_formed(top != "![" or re.match(r"\]\(tg://(emoji\?id|time\?unix)=[1-9]", token), "Invalid tg:// URL")
            entities.append(span(MARKS[top], stack.pop()[1], text, re.sub(r"\\(.)", r"\1", token[2:-1])))
        elif token in MARKS and token != ">":
            stack.append((token, text))
        else:
            well_formed(token != "`", "Can't find end of code entity")
            complaint = f"Character '{token[0]}' is reserved and must be escaped with the preceding '\\'"
            well_formed(token[0] not in "]()>#+-=|{}.!", complaint)
            text += token[-1]
    well_formed(not stack, f"Can't find end of {stack and MARKS[stack[-1][0]]} entity")
    return text, entities


def with_automatic_links(text: str, entities: list[dict]) -> list[dict]:
    """Outside code and links, Telegram links every address, and every dotted word that ends in a top-level domain."""
    taken = [entity for entity in entities if entity["type"] in ("code", "pre", "text_link", "url")]
    links = []
    for match in re.finditer(r"(?<![\w@.-])(https?://)?(?:[\w-]+\.)+(\w+)(?![\w@-])(?::\d+)?(?:/\S*\w)?", text):
        if match[1] or match[2].lower() in TLDS:
            link = span("url", text[: match.start()], text[: match.end()])
            if not any(-link["length"] < link["offset"] - each["offset"] < each["length"] for each in taken):
                links.append(link)
    return sorted(entities + links, key=lambda entity: entity["offset"])[:100]


def render(params: dict, key: str) -> tuple[str, list[dict]]:
    """What the user would see for the `text` or `caption` of a request: plain text and its entities."""
    if rich := params.get("rich_message"):  # only the length is checked; the source stands in for the text
        require(len({"html", "markdown"} & rich.keys()) == 1, "exactly one of html and markdown must be used")
        source = rich.get("markdown") or re.sub("<[^>]*>", "", rich.get("html", ""))
        require(len(source) <= 32768, "message is too long")
        return source.strip(), []
    text, mode = str(params.get(key, "")), params.get("parse_mode", "none").lower()
    entities: list[dict] = params.get("entities" if key == "text" else "caption_entities", [])
    require(len(text.encode()) <= 32768, "text is too long")
    require(mode in ("", "none", "html", "markdownv2"), "unsupported parse_mode")  # legacy Markdown isn't emulated
    if mode in ("html", "markdownv2"):
        text, entities = (parse_html if mode == "html" else parse_markdown_v2)(text.replace("\r", ""))
    edges = set(itertools.accumulate(map(units, text), initial=0))
    for entity in entities:
        start, end = entity["offset"], entity["offset"] + entity["length"]
        require(entity["type"] in ENTITY_TYPES.split(), "can't parse MessageEntity: Unsupported type specified")
        require(0 <= start <= end <= max(edges), f"entity at UTF-16 offset {start} ends after the end of the text")
        require({start, end} <= edges, "entity begins or ends in a middle of a UTF-16 symbol")
        require("url" not in entity or URL.match(entity["url"]), "entity URL is invalid: Wrong HTTP URL")
    entities = sorted((e for e in entities if e["length"]), key=lambda e: (e["offset"], -e["length"]))[:100]
    text = re.sub(r"[\x00-\x09\x0b\x0c\x0e-\x1f]", " ", text).rstrip()
    cut = min([len(text) - len(text.lstrip(" \n")), *(e["offset"] for e in entities)])
    text, size = text[cut:], units(text) - cut
    entities = [e | {"offset": e["offset"] - cut} for e in entities if e["offset"] - cut < size]
    require(key != "text" or size <= 4096, "message is too long")
    require(key == "text" or size <= 1024, "message caption is too long")
    return text, [e | {"length": min(e["length"], size - e["offset"])} for e in entities]

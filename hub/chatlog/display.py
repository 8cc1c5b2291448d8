"""What the owner reads of a record."""

from hub.chatlog.records import Output, Record, Result
from hub.runtime.text import fenced, paragraphs

NO_REPLY = "NO_REPLY_NECESSARY"
SPEAK = "[[tts]]"
STDERR_SHOWN = 1500
LONGEST_NARRATION = 300  # characters. A longer passage is never folded away
SHORTEST_ANSWER = 40  # characters. A shorter closing text, such as "Noted.", may only follow the real answer
_DRESS = " \t\r\n`*_\"'“”[]()"
_SENTENCE_ENDS = (". ", "! ", "? ", "— ", " - ", "。 ", "。", "—")


def declines_to_reply(text: str) -> bool:
    """Whether the word is its last sentence, in whatever dress. Within a sentence it is being talked about."""
    plain = text.replace(SPEAK, "").replace("\\_", "_").rstrip(_DRESS + ".!。")
    if not plain.endswith(NO_REPLY):
        return False
    before = plain.removesuffix(NO_REPLY)
    lead_in = before.rstrip(_DRESS)
    gap = before[len(lead_in) :]
    starts_sentence = not lead_in or "\n" in gap or (lead_in + gap[:1]).endswith(_SENTENCE_ENDS)
    return starts_sentence and not lead_in.endswith(":")


def shown(record: Record) -> str | None:
    """The Markdown that the owner sees at once. None for their own messages, and for what has nothing to say."""
    if not isinstance(record, Output):
        return None
    in_full = [text for text, is_folded in _earlier(record) if not is_folded]
    return paragraphs(*in_full, _closing(record), _footer(record)) or None


def folded(record: Record) -> list[str]:
    """The short narration between tools that comes with it, for the owner to open."""
    return [text for text, is_folded in _earlier(record) if is_folded] if isinstance(record, Output) else []


def unfolded(record: Record) -> str | None:
    """`shown` with nothing folded away."""
    if not isinstance(record, Output):
        return None
    return paragraphs(*passages(record), _closing(record), _footer(record)) or None


def passages(record: Output) -> list[str]:
    """All that comes before its own text, folded or not."""
    return [text for text, _ in _earlier(record)]


def _earlier(record: Output) -> list[tuple[str, bool]]:
    """Each earlier passage, and whether it is folded."""
    texts = [text.replace(SPEAK, "") for text in record.earlier if not declines_to_reply(text)]
    if not (isinstance(record, Result) and record.outcome == "answered"):
        # With no closing text to compare with, the last passage is the one that leads up to this record.
        return [(text, len(text) <= LONGEST_NARRATION and n < len(texts)) for n, text in enumerate(texts, 1)]
    if declines_to_reply(record.text):
        return []
    closing = len(record.text.strip())
    if closing >= SHORTEST_ANSWER:
        return [(text, len(text) <= min(closing, LONGEST_NARRATION)) for text in texts]
    likeliest = max(map(len, texts), default=0)  # the real answer is then probably the longest passage, or the last
    return [(text, len(text) < min(likeliest, LONGEST_NARRATION) and n < len(texts)) for n, text in enumerate(texts, 1)]


def _closing(record: Output) -> str:
    if not isinstance(record, Result):
        return record.text if record.text.strip() else ""
    if record.outcome == "failed":
        return _failure(record)
    if declines_to_reply(record.text):
        return ""
    if record.already_sent:
        return "The agent has finished, with nothing to add."
    text = record.text.replace(SPEAK, "")
    if record.content_file:
        return f"{text}\n\nThe output goes on. The whole is in `{record.content_file}`."
    if text.strip():
        return text
    return "The agent's answer was empty." if record.command else ""


def _footer(record: Output) -> str:
    """An answer that is meant to be silent stays so."""
    return record.footer if isinstance(record, Result) and not declines_to_reply(record.text) else ""


def _failure(result: Result) -> str:
    reason = result.error or f"The agent failed with exit code {result.exit_code}."
    detail = result.stderr.strip() or result.text.strip()
    if detail and detail not in reason:
        return f"{reason}\n{fenced(detail[-STDERR_SHOWN:])}"
    return reason

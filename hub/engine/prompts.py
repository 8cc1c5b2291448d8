"""Puts a turn's messages into words for the agent."""

import asyncio
import re

from hub.chatlog.records import NO_REPLY
from hub.drivers.contract import Part, Prompt
from hub.engine import attachments
from hub.engine.messages import Message
from hub.engine.turn import Turn
from hub.workspace.agents import Agent

PHONE = (
    "You are talking with your owner through a chat app, probably on a phone. Only your final answer is sent, as "
    "Markdown: keep it short, and put the result first. They cannot see your terminal or open paths on this machine. "
    f"When there is nothing to tell them, answer {NO_REPLY}."
)
BEGUN = "An earlier run of what follows ended part-way. Check what was already done, and repeat none of it."
# Controls, bidi overrides and invisible padding. Tag characters hide text, except where they spell a flag.
UNSEEN = re.compile(
    "(\U0001f3f4[\U000e0061-\U000e007a]{4,6}\U000e007f)|[\0-\x08\x0b-\x1f\x7f-\x9f\xad\u115f\u1160\u180e\u200b"
    "\u202a-\u202e\u2060-\u2064\u2066-\u206f\u3164\ud800-\udfff\ufeff\uffa0\ufff9-\ufffb\U000e0000-\U000e007f]"
)


def cleaned(prompt: Prompt) -> Prompt:
    return Prompt(tuple(Part(UNSEEN.sub(r"\1", re.sub("\r\n?", "\n", p.text)), p.typed) for p in prompt.parts))


def _quote(text: str) -> str:
    return "\n".join(f"> {line}" for line in text.splitlines())


def parts_of(message: Message) -> list[Part]:
    before = [Part(f"In reply to:\n{_quote(message.quoted)}")] if message.quoted else []
    if message.forwarded_from:
        return [*before, Part(f"Forwarded from {message.forwarded_from}:\n{_quote(message.text)}")]
    return [*before, Part(message.text, message.typed)] if message.text else before


async def parts(turn: Turn, agent: Agent) -> list[Part]:
    found: list[Part] = []
    for part in (part for message in turn.messages for part in parts_of(message)):
        joined = part.typed and found and found[-1].typed
        found.append(Part(f"{found.pop().text}\n{part.text}", True) if joined else part)
    if sources := [turn.chat.folder / file.path for message in turn.messages for file in message.files]:
        if agent.directory not in turn.placed:
            turn.placed[agent.directory] = await asyncio.to_thread(attachments.place, sources, agent.directory)
        found.append(Part("\n".join(f"Attached file: {path}" for path in turn.placed[agent.directory])))
    return found

"""Joins awareness to the hub."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import UTC, datetime

from hub.api import Chat, Hub, Plan, dates, paragraphs, traits_of
from hub.features.awareness import news


@asynccontextmanager
async def service(hub: Hub) -> AsyncIterator[None]:
    with hub.hooks.preamble.using(_preamble):
        yield


async def _preamble(chat: Chat, plan: Plan) -> str:
    if not traits_of(plan.agent).warm:  # any command may be an agent, and it gets just the message
        return ""
    return await asyncio.to_thread(_words, chat, plan, datetime.now(UTC))


def _words(chat: Chat, plan: Plan, now: datetime) -> str:
    time = dates.spoken(chat.workspace, now.replace(second=0))
    return paragraphs(f"[The owner's time: {time}]", news.untold(chat, plan, now))

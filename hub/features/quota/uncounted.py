"""Tells the owner, once for each agent, that the daily budget can't count its turns."""

import asyncio

from hub.api import Chat, Notice, Settled, editing, read_json, settings


async def warn(chat: Chat, settled: Settled) -> None:
    usage = settled.result.usage
    if not (settled.plan and usage and usage.cost_usd is None and usage.output_tokens) or chat.settings.parent:
        return
    agent_id = settled.plan.agent.id
    if settings(chat.workspace).daily_budget_usd is not None and await asyncio.to_thread(_is_news, chat, agent_id):
        text = f"The CLI of `{agent_id}` reports no cost, so `dailyBudgetUsd` can't limit it. Its provider may."
        await chat.notify_or_wait(Notice(text, source="hub", reply_to=settled.result.reply_to))


def _is_news(chat: Chat, agent_id: str) -> bool:
    path = chat.workspace.state / "uncounted.json"
    if agent_id in read_json(path):
        return False
    with editing(path) as told:
        told[agent_id] = True
    return True

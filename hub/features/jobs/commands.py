"""`/jobs`, and the line in `/status`."""

import asyncio

from hub.api import Button, Chat, ClawError, Hub, Invocation, Json, Reply, page_of, paragraphs, quoted
from hub.api.jobs import Jobs
from hub.features.jobs import listing
from hub.features.jobs.scheduler import Scheduler

PAGE = 8


async def jobs(hub: Hub, call: Invocation) -> Reply | str:
    word, _, name = call.args.partition(" ")
    match word.lower(), name.strip():
        case "run", name if name:
            return await hub.get(Jobs).run(call.chat.id, name)
        case "delete", name if name:
            await hub.get(Jobs).delete(call.chat.id, name)
            return f"Deleted the job {quoted(name)}."
        case ("" | "list", ""):
            return await _page(hub, call.chat, 1)
        case number, "" if number.isdecimal() and len(number) < 10:
            return await _page(hub, call.chat, int(number))
    raise ClawError("Send /jobs, `/jobs run NAME` or `/jobs delete NAME`. To add one, ask the agent.")


async def _page(hub: Hub, chat: Chat, number: int) -> Reply | str:
    async with hub.get(Scheduler).opened(chat.id) as book:
        number, pages, part = page_of(len(book.entries) + len(book.broken), PAGE, number)
        shown = await asyncio.to_thread(listing.listed, hub.workspace, book, part)
    if not shown:
        return "This chat has no jobs. Ask the agent for a reminder, or use `clawmini jobs add`."
    buttons = [
        Button(f"{verb.title()} {job['id'][:30]}", f"/jobs {verb} {job['id']}")
        for job in shown
        for verb in (("delete",) if "error" in job else ("run", "delete"))
    ]
    if number < pages:
        buttons.append(Button("More", f"/jobs {number + 1}"))
    footer = f"Page {number} of {pages:,}." if pages > 1 else ""
    return Reply(paragraphs(*map(_about, shown), footer), buttons)


def _about(job: Json) -> str:
    if "error" in job:
        return str(job["error"])
    text = quoted(str(job.get("message") or job.get("reply")))
    return f"{quoted(job['id'])}, {quoted(job['scheduleText'])}\n{text}\nNext: {job['nextRunText']}"


async def status_line(hub: Hub, chat: Chat) -> str:
    async with hub.get(Scheduler).opened(chat.id) as book:
        soonest = book.upcoming()[:1]
    if not soonest:
        return ""
    [job] = await asyncio.to_thread(listing.described, hub.workspace, soonest)
    return f"Next job: {quoted(job['id'])} on {job['nextRunText']}"

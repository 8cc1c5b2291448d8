"""A job's check: the owner's approval of one that an agent proposes, and running it."""

import asyncio
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from hub.api import (
    Agent,
    Chat,
    Choice,
    ClawError,
    Conflict,
    Forbidden,
    Hub,
    Invalid,
    Notice,
    Plan,
    Request,
    RequestKind,
    fenced,
    is_sandboxed,
    paragraphs,
    quoted,
    resolve,
    shell,
    spelt_out,
    traits_of,
)
from hub.features.jobs.model import Job

SECONDS = 60
MOST_OUTPUT = 100_000  # characters
CANNOT_RUN = (126, 127)  # the shell's exit codes
LONGEST_PROPOSAL = 1500  # characters as shown, so that the request is one message on any platform
ALLOW = Choice("Allow", "once", "Allowed.")
DENY = Choice("No", "deny", "Refused.")


async def require_approval(chat: Chat, plan: Plan, job: Job) -> None:
    command = spelt_out(job.check)
    if len(command) > LONGEST_PROPOSAL:
        raise Invalid(f"Your owner has to read the check, so it may have {LONGEST_PROPOSAL} characters at most.")
    if plan.agent.settings.access == "search-only":
        raise Forbidden("A search-only agent can run no command, so it can't add a check.")
    turn = chat.acting(plan)
    if not turn:
        raise Conflict("You can propose a check only during your turn.")
    runner = plan.agent.running(job.check)
    where = "in its sandbox" if is_sandboxed(runner, traits_of(runner)) else "with your rights"
    when = quoted(" ".join(job.schedule.given))
    text = f"asks to run this {where}, {when}, as the check of the job {quoted(job.id)}:\n{fenced(command)}"
    answer = await turn.ask(Request(RequestKind.APPROVAL, text, (ALLOW, DENY), "is a no"))
    if not (answer and ALLOW in answer.choices):
        words = answer.text if answer else ""
        raise Forbidden(paragraphs("Your owner did not allow the check, so no job was added.", words))


async def run(hub: Hub, chat: Chat, job: Job) -> str | None:
    """What the check printed, ready to show; None if the job is not to go on."""
    try:
        async with asyncio.timeout(SECONDS):
            exit_code, text, stderr = await _execute(hub, chat, job)
    except TimeoutError:
        trouble = f"it was stopped after {SECONDS} seconds."
    except ClawError as error:
        trouble = str(error)
    else:
        if not exit_code:
            cut = "\n[The check printed more. This is the start.]" if text[MOST_OUTPUT:] else ""
            return text and fenced(text[:MOST_OUTPUT]) + cut
        if exit_code not in CANNOT_RUN:
            return None
        trouble = f"exit code {exit_code}.\n{fenced(stderr.strip())}"
    # Silence would read as "nothing to do", so the owner is told, once a day.
    key = f"check:{chat.id}:{job.id}:{job.created_at}:{datetime.now().date()}"
    await chat.notify(Notice(f'The check of job "{job.id}" could not run: {trouble}', source="job", key=key))
    return None


async def _execute(hub: Hub, chat: Chat, job: Job) -> tuple[int, str, str]:
    """Its exit code, its output and the end of its errors."""
    if job.made_by_agent:
        result = await hub.aside(chat.id, _as_approved(hub, job), "")
        return result.exit_code, result.stdout.strip(), result.stderr
    ran = await hub.launcher.run(shell(job.check), hub.workspace.root, job.env | {"CLAW_CHAT_ID": chat.id})
    return ran.exit_code, ran.stdout.text.strip(), ran.stderr.tail


def _as_approved(hub: Hub, job: Job) -> Agent:
    origin = job.made_by_agent
    assert origin
    agent = resolve(hub.workspace, job.agent_id or "").within(origin.limits).running(job.check)
    return replace(agent, directory=Path(origin.directory)) if origin.directory else agent

"""Makes the record that ends a turn."""

import uuid
from dataclasses import replace

from hub.api.chat import Chat
from hub.chatlog.display import declines_to_reply
from hub.chatlog.records import Button, Result
from hub.drivers.contract import Failure, Next, RunResult
from hub.drivers.registry import traits_of
from hub.engine.turn import Turn
from hub.engine.usage import OverBudget, total
from hub.processes.capture import MEMORY_LIMIT
from hub.runtime.errors import ClawError
from hub.runtime.secrets import redact
from hub.runtime.supervisor import Supervisor
from hub.runtime.tasks import explain
from hub.runtime.text import paragraphs
from hub.workspace.files import write_bytes


def retry_button(message_id: str) -> Button:
    return Button("Retry", f"/retry {message_id}")


def of_error(turn: Turn, error: BaseException) -> Result:
    buttons = _retry_buttons(turn)
    if isinstance(error, OverBudget):
        again = turn.ids[-1] if buttons else ""
        buttons = (Button("Go on today", f"/usage override {again}".strip()),)
    return Result(outcome="failed", error=explain(error), earlier=turn.take_unsent(), buttons=buttons)


def of_halt(turn: Turn) -> Result:
    """The command that halted it has an answer of its own, so what the agent had said comes silently."""
    return Result(outcome="stopped", earlier=turn.take_unsent(), silent=True)


def of_run(turn: Turn, run: RunResult) -> Result:
    if not turn.plan:  # no agent was given the messages
        return of_error(turn, ClawError(run.failure.reason)) if run.failure else Result()
    result = Result(
        run.text,
        earlier=turn.take_unsent(),
        command=run.command or turn.plan.agent.settings.driver,
        exit_code=run.exit_code,
        stdout=run.stdout[:MEMORY_LIMIT],
        stderr=run.stderr,
        content_file=str(run.text_file or ""),
        stdout_file=str(run.stdout_file or ""),
        stderr_file=str(run.stderr_file or ""),
    )
    if turn.passages and turn.passages[-1] == run.text:
        result = replace(result, text="")
    if run.failure:
        return replace(result, outcome="failed", error=run.failure.reason, buttons=_remedies(turn, run.failure))
    return _with_closing_text(turn, result)


def _with_closing_text(turn: Turn, result: Result) -> Result:
    """The last passage closes the answer."""
    last = turn.batch[-1].message
    if result.text:
        return result
    if not result.earlier and turn.passages:
        return replace(result, text=turn.passages[-1], already_sent=True)
    if not result.earlier:
        return replace(result, command="") if last.own_turn else result  # nobody waits to hear that it said nothing
    *earlier, closing = result.earlier
    if earlier and declines_to_reply(closing) and (last.from_owner or turn.joined):
        closing = earlier.pop()  # it has answered, and means to add nothing
    return replace(result, text=closing, earlier=tuple(earlier))


def _retry_buttons(turn: Turn) -> tuple[Button, ...]:
    return () if turn.batch[-1].message.own_turn else (retry_button(turn.ids[-1]),)


def _remedies(turn: Turn, failure: Failure) -> tuple[Button, ...]:
    """What a provider refuses may lie in the session's history, and would then be refused for ever."""
    buttons = _retry_buttons(turn)
    is_warm = turn.plan is not None and traits_of(turn.plan.agent).warm
    if buttons and is_warm and failure.next in (Next.RETRY, Next.GIVE_UP):  # after NEW_SESSION, Retry gets one anyway
        return (*buttons, Button("Try a new session", f"/retry {turn.ids[-1]} fresh"))
    return buttons


def attributed(turn: Turn, result: Result) -> Result:
    """With who ran, where, and at what cost."""
    plan = turn.plan
    if not plan:
        return result
    return replace(
        result,
        agent_id=plan.for_agent_id,
        session_id=plan.for_session_id,
        answered_by=plan.agent.id,
        answered_in="" if plan.session_id == plan.for_session_id else plan.session_id,
        cwd=str(plan.agent.directory),
        usage=total(turn.usages) if turn.usages else None,
    )


async def bounded(chat: Chat, supervisor: Supervisor, result: Result) -> Result:
    """A record holds 1 MiB of the closing text, and as much of what came before it. The whole goes into a file."""
    if not result.content_file and (data := _too_long(result.text)):
        whole = chat.folder / "output" / f"{uuid.uuid4()}.txt"
        await supervisor.store(write_bytes, whole, data)
        result = replace(result, text=data[:MEMORY_LIMIT].decode(errors="ignore"), content_file=str(whole))
    if data := _too_long(paragraphs(*result.earlier)):
        path = await supervisor.until_stored(lambda: chat.new_file("said-earlier.md"))
        await supervisor.store(write_bytes, path, data)
        file = await supervisor.until_stored(lambda: chat.attachment(path))
        result = replace(result, earlier=(), files=(*result.files, file))
    return result


def _too_long(text: str) -> bytes | None:
    if len(text) <= MEMORY_LIMIT // 4:  # a character takes up to four bytes
        return None
    data = redact(text).encode(errors="replace")
    return data if len(data) > MEMORY_LIMIT else None

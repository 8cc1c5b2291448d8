"""The fields of the record that ends a turn."""

import uuid
from dataclasses import asdict

from pydantic.alias_generators import to_camel

from hub.chatlog.records import Record
from hub.drivers.contract import RunResult
from hub.engine.messages import Button, decorations
from hub.engine.turn import Turn
from hub.engine.usage import OverBudget, total
from hub.processes.capture import MEMORY_LIMIT
from hub.workspace.files import write_bytes


def retry_button(message_id: str) -> Record:
    return decorations(buttons=[Button("Retry", f"/retry {message_id}")])


def about(turn: Turn) -> Record:
    if not turn.agent:
        return {}
    record: Record = {"agentId": turn.agent_id, "sessionId": turn.session_id, "answeredBy": turn.agent.id}
    record["cwd"] = str(turn.agent.directory)
    if turn.stand_in_session:
        record["answeredIn"] = turn.stand_in_session
    if turn.usages:
        usage = asdict(total(turn.usages))
        record["usage"] = {to_camel(name): value for name, value in usage.items() if value is not None}
    return record


def remedies(turn: Turn, error: BaseException) -> Record:
    if isinstance(error, OverBudget):
        return decorations(buttons=[Button("Go on today", f"/usage override {turn.id}")])
    return retry_button(turn.id)


async def fields(turn: Turn, result: RunResult) -> Record:
    assert turn.agent
    text, whole = result.text, result.text_file
    might_not_fit = len(text) > MEMORY_LIMIT // 4  # a character takes up to four bytes
    if might_not_fit and not whole and len(data := text.encode(errors="replace")) > MEMORY_LIMIT:
        whole = turn.chat.folder / "output" / f"{uuid.uuid4()}.txt"
        await turn.chat.supervisor.store(write_bytes, whole, data)
        text = data[:MEMORY_LIMIT].decode(errors="ignore")
    record: Record = {
        "content": text,
        "stdout": result.stdout[:MEMORY_LIMIT],
        "stderr": result.stderr,
        "command": result.command or turn.agent.settings.driver,
        "exitCode": result.exit_code or int(bool(result.failure)),
    }
    files = {"contentFile": whole, "stdoutFile": result.stdout_file, "stderrFile": result.stderr_file}
    record |= {name: str(path) for name, path in files.items() if path}
    return record | ({"error": result.failure.reason} | retry_button(turn.id) if result.failure else {})

#!/usr/bin/env python3
"""Talk to the clawmini hub that started you: report progress, send files, schedule, remember, delegate.

It reads CLAW_API_URL and CLAW_API_TOKEN, which the hub sets for each agent. A TEXT of `-` is read from stdin.
Results go to stdout, lists as JSON. On failure the reason goes to stderr and the exit code is 1.
"""

# One file, for Python 3.8 and later with only the standard library, so that it can be copied into any container.

from __future__ import annotations

import argparse
import contextlib
import json
import os
import socket
import stat
import sys
from urllib.parse import quote, unquote, urlsplit

TYPE_CHECKING = False  # importing `typing` would take a tenth of the running time
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any, BinaryIO

    Json = dict[str, Any]

CONNECT_SECONDS = 10
PORTS = {"http": 80, "https": 443}
MCP_VERSIONS = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")


class Failed(Exception):
    pass


class Arg:
    """`kind` is a JSON Schema type, or "words" for a text that a shell may have split. No flags: a positional."""

    def __init__(self, name: str, flags: str, about: str, kind: str = "string", optional: bool = False) -> None:
        self.name = name
        self.flags = flags.split()
        self.about = about
        self.kind = kind
        self.required = not flags and not optional


JOB = Arg("name", "", "the job's name: letters, digits, _ and -")
SUBAGENT = Arg("id", "", "the sub-agent's id")
LIMIT = Arg("limit", "-n --limit", "how many at most", "integer")
SHARED = Arg("shared", "--shared", "the facts about the user that all their agents and projects share", "boolean")
ASYNC = Arg("async", "--async", "return at once; the result comes to you later as a message", "boolean")

# The command line, its help, the MCP tools and the routes (`jobs add` is POST /jobs/add) all come from this table.
COMMANDS: dict[str, tuple[str, list[Arg]]] = {
    "log": ("Show the user a short progress note while you go on working.", [Arg("text", "", "the note", "words")]),
    "reply": (
        "Send the user a message or files now. Images show as images. Your final answer is sent without this.",
        [
            Arg("text", "", "the message or caption", "words", optional=True),
            Arg("files", "-f --file", "the path of a file to send", "array"),
        ],
    ),
    "history": (
        "Read this chat's latest messages, oldest first.",
        [LIMIT, Arg("before", "--before", "the id of a message; gives the ones before it")],
    ),
    "outside": (
        "Ask the user to run one shell command outside your sandbox, with their rights, in your working directory. "
        "It always asks, and may take minutes. Gives the command's output and exit code.",
        [Arg("command", "", "the exact command, such as 'git push'", "words")],
    ),
    "jobs list": ("List this chat's scheduled jobs, with their next run.", []),
    "jobs add": (
        "Schedule a reminder or a task, with one of at, every and cron. An existing name is replaced.",
        [
            JOB,
            Arg("at", "--at", "once: a delay such as 10m, or a time such as 'tomorrow 9am' or 2030-05-01T09:00"),
            Arg("every", "--every", "an interval such as 90m, 2h or 1d"),
            Arg("cron", "--cron", "a cron expression such as '0 9 * * 1-5'"),
            Arg("timezone", "--tz", "a zone such as Europe/Berlin; by default the user's"),
            Arg("message", "-m --message", "what you will be told to do when it is due"),
            Arg("reply", "-r --reply", "text sent straight to the user when it is due; enough for a plain reminder"),
            Arg("check", "--check", "a shell command that must exit 0 for the job to go on; the user approves it once"),
            Arg("session", "-s --session", "'new' runs it without this conversation"),
        ],
    ),
    "jobs delete": ("Delete a job that you added.", [JOB]),
    "memory add": (
        "Remember a fact beyond this conversation.",
        [
            Arg("text", "", "the fact, understandable by itself", "words"),
            Arg("topics", "-t --topic", "a topic", "array"),
            Arg("importance", "-i --importance", "1 to 5 (3); a new session starts with the top five", "integer"),
            SHARED,
        ],
    ),
    "memory search": ("Search your memories and this chat's history.", [Arg("query", "", "words", "words"), LIMIT]),
    "memory list": (
        "List your memories, most important first.", [Arg("topic", "-t --topic", "only this one"), LIMIT, SHARED]
    ),
    "memory forget": ("Delete a memory.", [Arg("id", "", "the memory's id"), SHARED]),
    "subagents spawn": (
        "Hand a task to a sub-agent, which sees none of this conversation. Its result is returned or, if you stop "
        "waiting, comes as a message.",
        [
            Arg("text", "", "the task, with all that is needed to do it", "words"),
            Arg("agent", "-a --agent", "the agent to run, such as build, plan or explore; by default your own"),
            Arg("model", "--model", "the model to use"),
            Arg("access", "--access", "full, read-only or search-only; never more than yours"),
            Arg("maxTurns", "--max-turns", "how many model turns it may take (10)", "integer"),
            Arg("worktree", "--worktree", "work in a git worktree, on a branch of its own", "boolean"),
            ASYNC,
        ],
    ),
    "subagents send": (
        "Continue a sub-agent's conversation and get its result.",
        [SUBAGENT, Arg("text", "", "the message", "words"), ASYNC],
    ),
    "subagents wait": ("Wait for a sub-agent to finish and get its result.", [SUBAGENT]),
    "subagents list": ("List your sub-agents and their status.", []),
    "subagents tail": ("Read a sub-agent's latest messages.", [SUBAGENT, LIMIT]),
    "subagents stop": ("Stop a sub-agent and those that it started.", [SUBAGENT]),
}  # fmt: skip


# Calling the hub


def connect() -> socket.socket:
    """No proxy is used but that of Claude Code's sandbox, so the token goes to the hub and nowhere else."""
    if not (os.environ.get("CLAW_API_URL") and os.environ.get("CLAW_API_TOKEN")):
        raise Failed('CLAW_API_URL and CLAW_API_TOKEN are not set. The hub sets them if its settings say "api": true.')
    try:
        url = urlsplit(os.environ["CLAW_API_URL"])
        if url.scheme not in PORTS or not url.hostname:
            raise ValueError("it must look like http://127.0.0.1:3000")
        address = (url.hostname, url.port or PORTS[url.scheme])
        if os.environ.get("SANDBOX_RUNTIME") and os.environ.get("HTTP_PROXY"):
            hub = tunnel(*address)
        else:
            hub = socket.create_connection(address, CONNECT_SECONDS)
        if url.scheme == "https":
            import ssl

            hub = ssl.create_default_context().wrap_socket(hub, server_hostname=url.hostname)
    except (OSError, ValueError) as error:
        raise Failed(f"Can't reach the hub at {os.environ['CLAW_API_URL']}: {error}") from error
    hub.settimeout(None)  # a sub-agent may work for hours
    return hub


def tunnel(host: str, port: int) -> socket.socket:
    """Through the proxy of Claude Code's sandbox, which is the only way out of it."""
    from base64 import b64encode
    from http.client import HTTPConnection

    proxy = urlsplit(os.environ["HTTP_PROXY"])
    login = unquote(f"{proxy.username}:{proxy.password}").encode()
    connection = HTTPConnection(proxy.hostname or "", proxy.port, CONNECT_SECONDS)
    connection.set_tunnel(host, port, {"Proxy-Authorization": "Basic " + b64encode(login).decode()})
    connection.connect()
    hub: socket.socket = connection.sock
    return hub


def call(hub: socket.socket, command: str, values: Json) -> tuple[str, str, int]:
    """The result, a note about it, and the exit code."""
    with hub, contextlib.ExitStack() as stack:
        body: list[bytes | BinaryIO] = [json.dumps(values, ensure_ascii=False).encode(errors="replace")]
        kind = "application/json"
        if command == "reply":
            files = [(path, stack.enter_context(open_upload(path))) for path in values.get("files", [])]
            boundary = os.urandom(16).hex()
            kind = "multipart/form-data; boundary=" + boundary
            body = list(multipart(boundary, values.get("text", ""), files))
        try:
            answer = json.loads(post(hub, "/" + command.replace(" ", "/"), kind, body))
        except (OSError, ValueError) as error:
            raise Failed(f"The hub gave no answer, so check whether it was done: {error}") from error
    if isinstance(answer, dict) and "error" in answer:
        raise Failed(answer["error"])
    if isinstance(answer, dict) and "output" in answer:
        return answer["output"], answer.get("note", ""), answer.get("exitCode", 0)
    return json.dumps(answer, indent=2, ensure_ascii=False), "", 0


def post(hub: socket.socket, route: str, kind: str, body: list[bytes | BinaryIO]) -> bytes:
    """In HTTP/1.0 an answer simply ends with the connection. Importing `http.client` would double the running time."""
    url = urlsplit(os.environ["CLAW_API_URL"])
    token = os.environ["CLAW_API_TOKEN"].strip()
    sizes = [len(part) if isinstance(part, bytes) else os.fstat(part.fileno()).st_size for part in body]
    head = f"POST {url.path.rstrip('/')}{route} HTTP/1.0\r\nHost: {url.netloc}\r\nAuthorization: Bearer {token}\r\n"
    with contextlib.suppress(ConnectionError):  # the hub refused it part of the way, and its answer says why
        hub.sendall(f"{head}Content-Type: {kind}\r\nContent-Length: {sum(sizes)}\r\n\r\n".encode())
        for part, size in zip(body, sizes):
            if isinstance(part, bytes):
                hub.sendall(part)
            elif size and hub.sendfile(part, 0, size) < size:
                raise Failed("A file shrank while it was being read, so nothing was sent.")
    with hub.makefile("rb") as answer:
        status = answer.readline().decode("latin-1").strip()
        content = answer.read().partition(b"\r\n\r\n")[2]
    if status.split()[1:2] != ["200"] and not content.startswith(b'{"error"'):
        raise ValueError(status or "it closed the connection")
    return content


def multipart(boundary: str, text: str, files: list[tuple[str, BinaryIO]]) -> Iterator[bytes | BinaryIO]:
    head = f"--{boundary}\r\nContent-Disposition: form-data; name="
    yield f'{head}"text"\r\n\r\n{text}\r\n'.encode(errors="replace")
    for path, file in files:
        name = quote(os.path.basename(path), errors="replace")
        yield from (f"{head}\"file\"; filename*=UTF-8''{name}\r\n\r\n".encode(), file, b"\r\n")
    yield f"--{boundary}--\r\n".encode()


def open_upload(path: str) -> BinaryIO:
    """A CLI may run this program unasked and outside its own sandbox. The hub then confines it by CLAW_LITE_FILES."""
    folder = os.environ.get("CLAW_LITE_FILES")
    flags = os.O_RDONLY | os.O_NONBLOCK  # opening a pipe must not hang
    try:
        descriptor = os.open(path, flags) if folder is None else open_inside(folder, path, flags)
    except (OSError, ValueError) as error:
        raise Failed(f"Can't read {path}: {getattr(error, 'strerror', error)}.") from error
    if not stat.S_ISREG(os.fstat(descriptor).st_mode):
        os.close(descriptor)
        raise Failed(f"{path} is not a file. To send a folder, pack it first.")
    return open(descriptor, "rb")


def open_inside(folder: str, path: str, flags: int) -> int:
    if not folder:
        raise Failed("You may not send files.")
    root = os.path.realpath(folder)
    names = os.path.relpath(os.path.realpath(path), root).split(os.sep)
    if any(name.startswith(".") for name in names):
        raise Failed(f"Only files in {folder} can be sent, and no hidden ones. Copy {path} there first.")
    descriptor = os.open(root, flags)
    for name in names:  # step by step, so that a link put in place since the check leads nowhere
        parent = descriptor
        try:
            descriptor = os.open(name, flags | os.O_NOFOLLOW, dir_fd=parent)
        finally:
            os.close(parent)
    return descriptor


# The MCP server


def tool(command: str) -> Json:
    about, args = COMMANDS[command]
    types: Json = {"words": {"type": "string"}, "array": {"type": "array", "items": {"type": "string"}}}
    fields = {arg.name: {**types.get(arg.kind, {"type": arg.kind}), "description": arg.about} for arg in args}
    schema = {"type": "object", "properties": fields, "required": [arg.name for arg in args if arg.required]}
    return {"name": command.replace(" ", "_"), "description": about, "inputSchema": schema}


class McpServer:
    """Each call has a thread, since one that waits for a sub-agent must not hold up the others."""

    def __init__(self) -> None:
        self.calls: dict[str, socket.socket] = {}

    def serve(self) -> None:
        os.environ.setdefault("CLAW_LITE_FILES", "")  # nothing says what the agent may read, so nothing is read
        with contextlib.suppress(OSError):  # a CLI may start this anywhere, but the agent's paths are relative to there
            os.chdir(os.environ["CLAW_LITE_FILES"])
        for line in filter(bytes.strip, sys.stdin.buffer):
            try:
                message = json.loads(line)
                self.handle(message.get("id"), message.get("method"), dict(message.get("params") or {}))
            except (ValueError, TypeError, AttributeError):
                self.send(None, error={"code": -32700, "message": "Each line must be one JSON-RPC object."})

    def handle(self, key: object, method: str, params: Json) -> None:
        if method == "notifications/cancelled":
            self.cancel(params.get("requestId"))
        elif key is None:
            return
        elif method == "initialize":
            asked = params.get("protocolVersion")
            version = asked if asked in MCP_VERSIONS else MCP_VERSIONS[-1]
            about = {"name": "clawmini", "version": "1"}
            self.send(key, result={"protocolVersion": version, "capabilities": {"tools": {}}, "serverInfo": about})
        elif method == "ping":
            self.send(key, result={})
        elif method == "tools/list":
            self.send(key, result={"tools": [tool(command) for command in COMMANDS]})
        elif method == "tools/call":
            self.start(key, str(params.get("name")).replace("_", " "), dict(params.get("arguments") or {}))
        else:
            self.send(key, error={"code": -32601, "message": f"There is no method {method}."})

    def start(self, key: object, command: str, values: Json) -> None:
        import threading

        if command not in COMMANDS:
            self.send(key, error={"code": -32602, "message": "There is no such tool."})
            return
        values = {name: value for name, value in values.items() if value is not None}
        try:
            if unknown := set(values) - {arg.name for arg in COMMANDS[command][1]}:
                raise Failed(f"This tool has no argument {min(unknown)}.")
            files = values.get("files", [])
            if not isinstance(files, list) or not all(isinstance(path, str) for path in files):
                raise Failed("files must be a list of paths.")
            hub = self.calls[repr(key)] = connect()
        except Failed as error:
            self.answer(key, str(error), failed=True)
        else:
            threading.Thread(target=self.run, args=(key, hub, command, values), daemon=True).start()

    def run(self, key: object, hub: socket.socket, command: str, values: Json) -> None:
        try:
            result, note, code = call(hub, command, values)
            if command == "outside":
                note = f"{note}\nExit code: {code}".lstrip()
            if result.startswith("[") and not note:  # Gemini CLI refuses a text that is JSON but no object
                result = f'{{"items": {result}}}'
            text = "\n\n".join(filter(None, (result, note))) or "Done."
            failed = code != 0
        except Failed as error:
            text = str(error)
            failed = True
        if self.calls.pop(repr(key), None):
            self.answer(key, text, failed)

    def cancel(self, key: object) -> None:
        """Hanging up tells the hub that nobody waits, so it sends a sub-agent's result as a message."""
        with contextlib.suppress(KeyError, OSError):  # the call has just ended
            self.calls.pop(repr(key)).shutdown(socket.SHUT_RDWR)

    def answer(self, key: object, text: str, failed: bool) -> None:
        self.send(key, result={"content": [{"type": "text", "text": text}], "isError": failed})

    def send(self, key: object, **body: Json) -> None:
        sys.stdout.buffer.write(json.dumps({"jsonrpc": "2.0", "id": key, **body}).encode() + b"\n")
        sys.stdout.buffer.flush()


# The command line


def parser_of(command: str) -> argparse.ArgumentParser:
    about, args = COMMANDS[command]
    parser = argparse.ArgumentParser(
        "clawmini-lite " + command,
        description=about,
        formatter_class=lambda prog: argparse.HelpFormatter(prog, width=120),  # asking the terminal is slow
    )
    kinds: Json = {"integer": {"type": int}, "boolean": {"action": "store_true"}, "array": {"action": "append"}}
    for arg in args:
        options: Json = dict(kinds.get(arg.kind, {}), help=arg.about, default=argparse.SUPPRESS)
        if arg.flags:
            options["dest"] = arg.name
        if arg.kind != "boolean":
            options["metavar"] = (arg.flags or [arg.name])[-1].strip("-").upper()
        if arg.kind == "words":
            options["nargs"] = "+" if arg.required else "*"
        parser.add_argument(*(arg.flags or [arg.name]), **options)
    return parser


def manual(group: str) -> str:
    """Every command with every option, so that one `--help` is all that a model has to read."""
    names = [name for name in COMMANDS if name.split()[0] == group]
    lines = [] if names else ["usage: clawmini-lite COMMAND ...\n", __doc__]
    for name in names or COMMANDS:
        about, args = COMMANDS[name]
        lines += [" ".join(word for word in parser_of(name).format_usage().split()[1:] if word != "[-h]"), "  " + about]
        for arg in args:
            again = " (repeatable)" if arg.kind == "array" else ""
            lines.append(f"    {', '.join(arg.flags) or arg.name.upper():<18}{arg.about}{again}")
        lines.append("")
    return "\n".join(lines if names else [*lines, "clawmini-lite mcp\n  Serve these commands as MCP tools on stdio."])


def as_one_command(words: list[str]) -> list[str]:
    """Several words are a program with its arguments, whose options are not ours and whose quoting must survive."""
    import shlex

    if words[:1] in (["-h"], ["--help"]):
        return words
    if words[:1] == ["--"]:
        words = words[1:]
    return ["--", shlex.join(words)] if len(words) > 1 else words


def read_arguments(command: str, words: list[str]) -> Json:
    parser = parser_of(command)
    if command == "outside":
        words = as_one_command(words)
    values = vars(parser.parse_args(words))
    files = values.get("files")
    first = (values.get("text") or [""])[0]
    if files and first not in files and os.path.isfile(first):  # `-f *.png` would send the names as the caption
        parser.error(f"put -f before each file, also before {first}")
    for arg in COMMANDS[command][1]:
        if arg.kind == "words" and arg.name in values:
            given = values[arg.name]
            data = sys.stdin.buffer.read() if given == ["-"] else os.fsencode(" ".join(given))
            values[arg.name] = data.decode(errors="replace")
    return values


def main(argv: list[str]) -> int:
    if argv == ["mcp"]:
        McpServer().serve()
        return 0
    command = next((name for name in COMMANDS if name.split() == argv[: name.count(" ") + 1]), None)
    if command is None:
        asked = bool({"-h", "--help", "help"} & set(argv))
        print(manual(argv[0] if argv else ""), file=sys.stdout if asked else sys.stderr)
        return 0 if asked else 2
    values = read_arguments(command, argv[command.count(" ") + 1 :])
    try:
        result, note, code = call(connect(), command, values)
    except Failed as error:
        result = ""
        note = f"clawmini-lite: {error}"
        code = 1
    for stream, text in ((sys.stdout, result), (sys.stderr, note)):
        if text:
            with contextlib.suppress(BrokenPipeError), open(stream.fileno(), "wb", closefd=False) as out:  # `| head`
                out.write(text.rstrip("\n").encode(errors="replace") + b"\n")
    return code


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))

"""`clawmini jobs`."""

import json
import sys
from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING, Any

from hub.api.terminal import Workspace, client, find, say, variable, write

if TYPE_CHECKING:
    from hub.features.jobs.book import Book


def command(parser: ArgumentParser) -> None:
    """List, add, delete and run scheduled jobs."""
    actions = parser.add_subparsers(required=True)
    for name, run in (("list", _list), ("add", _add), ("delete", _delete), ("run", _run)):
        action = actions.add_parser(name, help=run.__doc__, description=run.__doc__)
        action.set_defaults(run=run)
        action.add_argument("-c", "--chat", help="default: the workspace's default chat")
        if run is _list:
            action.add_argument("--json", action="store_true")
        else:
            action.add_argument("name")
        if run is _add:
            _job_options(action)


def _job_options(parser: ArgumentParser) -> None:
    when = parser.add_mutually_exclusive_group(required=True)
    when.add_argument("--cron", metavar="EXPRESSION", help='such as "0 9 * * 1-5"')
    when.add_argument("--every", metavar="INTERVAL", help='such as 90m or "2 hours"')
    when.add_argument("--at", metavar="TIME", help="once: such as 18:00 or 2030-05-17T09:00, or a delay such as 10m")
    parser.add_argument("--tz", metavar="ZONE", help="such as Europe/Berlin; default: the workspace's")
    parser.add_argument("-m", "--message", help="what the agent is asked")
    parser.add_argument("-r", "--reply", help="what you are sent, with no agent needed")
    parser.add_argument("--check", metavar="COMMAND", help="go on only if this exits 0; its output joins the message")
    parser.add_argument("-a", "--agent", help="default: the chat's")
    parser.add_argument("-e", "--env", type=variable, nargs="+", action="extend", default=[], metavar="K=V")
    parser.add_argument("-s", "--session", choices=("new", "type=new"), help="use a fresh session for each run")


def _ask(args: Namespace, action: str, **body: Any) -> dict[str, Any]:
    return client.call(find(args.workspace), "jobs", {"action": action, "chat": args.chat} | body)


def _book(workspace: Workspace, chat_id: str | None) -> "Book":
    """For when no hub runs. Starting one just to look would run whatever is due."""
    from datetime import UTC, datetime

    from hub.api import chats
    from hub.features.jobs.book import Book

    book = Book(workspace, chats.named(workspace, chat_id))
    book.refresh(datetime.now(UTC))
    return book


def _list(args: Namespace) -> None:
    """list a chat's jobs, the soonest first"""
    workspace = find(args.workspace)
    if client.is_running(workspace):
        jobs = _ask(args, "list")["jobs"]
    else:
        from hub.features.jobs.listing import listed

        if jobs := listed(workspace, _book(workspace, args.chat)):
            say("The hub is not running, so no job will run. `clawmini up` starts it.")
    if args.json:
        print(json.dumps(jobs))
    elif jobs:
        write(_table(jobs), sys.stdout)
    else:
        say("This chat has no jobs.")


def _table(jobs: list[dict[str, Any]]) -> str:
    names = max(len(job["id"]) for job in jobs)
    schedules = max(len(job["scheduleText"]) for job in jobs)
    rows = (f"{j['id']:<{names}}  {j['scheduleText']:<{schedules}}  {j.get('error') or j['nextRunText']}" for j in jobs)
    return "\n".join(rows)


def _add(args: Namespace) -> None:
    """add a job, or replace the one of that name"""
    job = {
        "id": args.name,
        "schedule": {"cron": args.cron, "every": args.every, "at": args.at},
        "timezone": args.tz,
        "message": args.message,
        "reply": args.reply,
        "check": args.check,
        "agentId": args.agent,
        "env": dict(args.env) or None,
        "session": args.session and {"type": "new"},
    }
    print(f'The job "{args.name}" runs next on {_ask(args, "add", job=job)["job"]["nextRunText"]}.')


def _delete(args: Namespace) -> None:
    """delete a job"""
    workspace = find(args.workspace)
    if client.is_running(workspace):
        _ask(args, "delete", id=args.name)
    else:
        from datetime import UTC, datetime

        _book(workspace, args.chat).delete(args.name, datetime.now(UTC))
    say(f'Deleted the job "{args.name}".')


def _run(args: Namespace) -> None:
    """run a job now, and leave its schedule as it is"""
    say(_ask(args, "run", id=args.name)["said"])

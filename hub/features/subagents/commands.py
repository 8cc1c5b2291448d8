"""/tasks: the sub-agents of a chat, and a button to stop each."""

from hub.api import Button, Chat, ClawError, Invocation, Reply, quoted
from hub.features.subagents.state import Subagent
from hub.features.subagents.tree import Tree

FINISHED_SHOWN = 5


async def tasks(tree: Tree, call: Invocation) -> Reply | str:
    match call.args.split():
        case []:
            return _listing(tree, call.chat)
        case ["stop", sub_id]:
            if (sub := tree.all.get(sub_id)) is None or sub not in tree.open:
                raise ClawError("That sub-agent is not at work.")
            await tree.stop([sub])
            return f"Stopped `{sub.id}`."
    raise ClawError("Use `/tasks`, or `/tasks stop ID`.")


def _listing(tree: Tree, chat: Chat) -> Reply | str:
    family = list(tree.below(chat))
    at_work = [sub for sub in family if sub in tree.open]
    finished = [sub for sub in family if sub not in tree.open][-FINISHED_SHOWN:]
    if not family:
        return "This chat has no sub-agents."
    lines = [_line(tree, sub, chat) for sub in (*at_work, *finished)]
    return Reply("\n".join(lines), [stop_button(sub.id) for sub in at_work])


def stop_button(sub_id: str) -> Button:
    return Button(f"Stop {sub_id}", f"/tasks stop {sub_id}")


def _line(tree: Tree, sub: Subagent, chat: Chat) -> str:
    about = tree.describe(sub)
    under = "" if sub.parent is chat else f", for `{sub.parent.id}`"
    task = quoted(about["task"], 100)
    return f"- `{sub.id}` ({about['agent']}{under}), {about['status']}: {task} {about.get('note', '')}".rstrip()


async def status(tree: Tree, chat: Chat) -> str:
    count = len(tree.open.intersection(tree.below(chat)))
    return f"Sub-agents at work: {count} (/tasks)" if count else ""

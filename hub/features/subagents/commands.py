"""Sub-agents in `/tasks` and `/status`."""

from hub.api import Button, Chat, quoted
from hub.api.tasks import TaskLine
from hub.features.subagents.state import Subagent
from hub.features.subagents.tree import Tree

FINISHED_SHOWN = 5


class SubagentTasks:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree

    async def listed(self, chat: Chat) -> list[TaskLine]:
        family = list(self._tree.below(chat))
        at_work = [sub for sub in family if sub in self._tree.open]
        finished = [sub for sub in family if sub not in self._tree.open][-FINISHED_SHOWN:]
        return [TaskLine(sub.id, self._line(sub, chat), sub in at_work) for sub in (*at_work, *finished)]

    async def stop(self, task_id: str) -> bool:
        sub = self._tree.all.get(task_id)
        if sub is None or sub not in self._tree.open:
            return False
        await self._tree.stop([sub])
        return True

    def _line(self, sub: Subagent, chat: Chat) -> str:
        about = self._tree.describe(sub)
        under = "" if sub.parent is chat else f", for `{sub.parent.id}`"
        task = quoted(about["task"], 100)
        return f"- `{sub.id}` ({about['agent']}{under}), {about['status']}: {task} {about.get('note', '')}".rstrip()


def stop_button(sub_id: str) -> Button:
    return Button(f"Stop {sub_id}", f"/tasks stop {sub_id}")


async def status(tree: Tree, chat: Chat) -> str:
    count = len(tree.open.intersection(tree.below(chat)))
    return f"Sub-agents at work: {count} (/tasks)" if count else ""

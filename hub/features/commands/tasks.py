"""`/tasks`: the sub-agents and the background work of a chat, and a button to stop each."""

from hub.api import Button, ClawError, Hub, Invocation, Reply


async def tasks(hub: Hub, call: Invocation) -> Reply | str:
    match call.args.split():
        case []:
            lines = [line for source in hub.hooks.tasks for line in await source.listed(call.chat)]
            if not lines:
                return "This chat has no sub-agents, and nothing runs in the background."
            lines.sort(key=lambda line: not line.is_running)
            buttons = [Button(f"Stop {line.id}", f"/tasks stop {line.id}") for line in lines if line.is_running]
            return Reply("\n".join(line.text for line in lines), buttons)
        case ["stop", task_id]:
            for source in hub.hooks.tasks:
                if await source.stop(task_id):
                    return Reply(f"Stopped `{task_id}`.", silent=True)
            raise ClawError("That task is not at work.")
    raise ClawError("Use `/tasks`, or `/tasks stop ID`.")

"""The whole list of what an agent may ask for."""

from collections.abc import Awaitable, Callable

from agent_api import assistant_routes as assistant
from agent_api import chat_routes as chat
from agent_api import outside_routes as outside
from agent_api import subagent_routes as subagents
from agent_api.calls import Call

ROUTES: dict[str, Callable[[Call], Awaitable[object]]] = {
    "/log": chat.log,
    "/reply": chat.reply,
    "/history": chat.history,
    "/outside": outside.run,
    "/jobs/list": assistant.list_jobs,
    "/jobs/add": assistant.add_job,
    "/jobs/delete": assistant.delete_job,
    "/memory/add": assistant.add_memory,
    "/memory/search": assistant.search_memory,
    "/memory/list": assistant.list_memories,
    "/memory/forget": assistant.forget_memory,
    "/subagents/spawn": subagents.spawn,
    "/subagents/send": subagents.send,
    "/subagents/wait": subagents.wait,
    "/subagents/list": subagents.listing,
    "/subagents/tail": subagents.tail,
    "/subagents/stop": subagents.stop,
}

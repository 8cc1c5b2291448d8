"""The whole list of what an agent may ask for, and the one door to it."""

from collections.abc import Awaitable, Callable

from aiohttp import web

from agent_api import assistant_routes as assistant
from agent_api import chat_routes as chat
from agent_api import outside_routes as outside
from agent_api import subagent_routes as subagents
from agent_api.calls import Call
from agent_api.rates import Rates
from agent_api.tokens import Tokens
from hub.api import Hub, NotFound, Unauthorized
from hub.api.http import refusal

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


class Door:
    """The token is checked before the path or the body is looked at, so no route can forget it."""

    def __init__(self, hub: Hub, tokens: Tokens) -> None:
        self._hub = hub
        self._tokens = tokens
        self._rates = Rates()

    async def handle(self, request: web.BaseRequest) -> web.Response:
        try:
            return web.json_response(await self._answer(request))
        except Exception as error:  # noqa: BLE001 - the agent is told of any failure
            status, message = refusal(error)
            return web.json_response({"error": message}, status=status)

    async def _answer(self, request: web.BaseRequest) -> object:
        plan = self._tokens.check(request.headers.get("Authorization", ""))
        own = self._hub.chats.get(plan.chat_id)
        if not own:
            raise Unauthorized("This token's chat was deleted.")
        root = self._hub.root_of(own)
        self._rates.requests.take(root)
        if request.method != "POST" or request.path not in ROUTES:
            raise NotFound(f"The routes, all POST, are: {', '.join(ROUTES)}.")
        return await ROUTES[request.path](Call(self._hub, plan, own, root, self._rates, request))

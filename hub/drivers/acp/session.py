"""Starts or resumes the session in a new process, and puts it in the right mode and on the right model."""

import re
from collections.abc import Awaitable, Callable

from hub.drivers.acp.profile import Profile
from hub.drivers.contract import Failure, Next, Offer, Setup
from hub.drivers.jsonrpc import CLIENT, RpcError
from hub.drivers.lite import SERVER, has_lite, lite_server, lite_variables
from hub.drivers.translation import Refused, unknown_effort
from hub.workspace.files import Json

PROTOCOL_VERSION = 1
AUTH_REQUIRED = -32000
NOT_FOUND = -32002
_EFFORT = "thought_level"
_UNKNOWN = r"session.{0,60}not found|(invalid|unknown|no( previous| such)?) session"


def error_text(error: RpcError) -> str:
    data = error.data if isinstance(error.data, dict) else {"details": error.data}
    return " ".join(str(part) for part in (error, *map(data.get, ("details", "message", "errorKind"))) if part)


class AcpSession:
    def __init__(self, setup: Setup, profile: Profile, request: Callable[..., Awaitable[Json]]) -> None:
        self.id = setup.resumed_id
        self.takes_pictures = False
        self._setup = setup
        self._profile = profile
        self._request = request

    async def establish(self, needs_defaults: bool) -> Offer:
        greeting = await self._request(
            "initialize", protocolVersion=PROTOCOL_VERSION, clientCapabilities={}, clientInfo=CLIENT
        )
        capabilities = greeting.get("agentCapabilities") or {}
        place = {"cwd": str(self._setup.agent.directory.resolve()), "mcpServers": self._servers()}
        self.takes_pictures = bool((capabilities.get("promptCapabilities") or {}).get("image"))
        settings = self._setup.agent.settings
        defaults: Json = {}
        if self.id:
            state = await self._resume(capabilities, place)
            if needs_defaults:  # only a new session tells what they are
                defaults = await self._request("session/new", **place)
        else:
            state = await self._request("session/new", **place)
            self.id = state["sessionId"]
        await self._choose(state, "mode", self._profile.mode)
        await self._choose(state, "model", settings.model or _choice(defaults, "model").get("currentValue"))
        efforts = _values(_choice(state, _EFFORT).get("options", []))
        effort = settings.effort or _choice(defaults, _EFFORT).get("currentValue", "default" if defaults else None)
        if effort in efforts:
            await self._choose(state, _EFFORT, effort)
        elif settings.effort and "effort" in self._setup.traits.honours:
            raise unknown_effort(self._setup, efforts)
        return Offer(tuple(_values(_choice(state, "model").get("options", []))), tuple(efforts))

    def _servers(self) -> list[Json]:
        env = [{"name": name, "value": self._setup.env[name]} for name in lite_variables(self._setup)]
        return [lite_server(self._setup) | {"name": SERVER, "env": env}] if has_lite(self._setup) else []

    async def _resume(self, capabilities: Json, place: Json) -> Json:
        lost = Refused(Failure(Next.NEW_SESSION, f"`{self._profile.program}` no longer has this session."))
        quiet = (capabilities.get("sessionCapabilities") or {}).get("resume") is not None  # it replays no history
        if not quiet and not capabilities.get("loadSession"):
            raise lost
        try:
            return await self._request("session/resume" if quiet else "session/load", **place, sessionId=self.id)
        except RpcError as error:
            vague = error.data == {"service": "session"}  # all that opencode says of it
            if error.code == NOT_FOUND or re.search(_UNKNOWN, error_text(error), re.I) or vague:
                raise lost from error
            raise

    async def _choose(self, state: Json, category: str, value: str | None) -> None:
        """This updates `state`, since one choice can change what the others offer."""
        choice = _choice(state, category)
        if not value or value == choice.get("currentValue"):
            return
        try:
            if "id" in choice:
                change = {"sessionId": self.id, "configId": choice["id"], "value": value}
                state.update(await self._request("session/set_config_option", **change))
            else:
                await self._request(f"session/set_{category}", sessionId=self.id, **{f"{category}Id": value})
        except RpcError as error:
            offered = ", ".join(_values(choice.get("options", []))[:20]) or "no choice"
            reason = f'`{self._profile.program}` refused the {category} "{value}" ({error}). It offers {offered}.'
            raise Refused(Failure(Next.GIVE_UP, reason)) from error


def _choice(state: Json, category: str) -> Json:
    """A setting of the session, as a config option. Older agents list their models apart."""
    for option in state.get("configOptions") or []:
        if category in (option.get("category"), option.get("id")):
            return dict(option)
    models = state.get("models")
    if category == "model" and models:
        options = [{"value": model["modelId"]} for model in models["availableModels"]]
        return {"currentValue": models["currentModelId"], "options": options}
    return {}


def _values(options: list[Json]) -> list[str]:
    return [option["value"] for group in options for option in group.get("options", [group])]

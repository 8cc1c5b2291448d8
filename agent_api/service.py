"""Serves the agent API, and gives each agent process its token and `clawmini-lite`."""

import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path

from aiohttp import web
from pydantic import Field, field_validator

from agent_api import export
from agent_api.door import Door
from agent_api.tokens import Tokens
from hub.api import Hub, Model, Plan, Provision, is_sandboxed, load, paragraphs, traits_of
from hub.api.http import HANDLING, SHUTDOWN_SECONDS, listen, reachable

INSTRUCTIONS = """\
The command `clawmini-lite`, or the MCP tools of the same names, reach the hub that runs you and need no approval:
- `log TEXT` shows a progress note at once. Use it in long tasks.
- `reply [TEXT] -f FILE` sends a file or an image. It is the only way that your owner gets one.
- `jobs add NAME --at 10m|--every 2h|--cron EXPR`, with `-r TEXT` for a reminder or `-m TEXT` for a task that you are \
woken for; `jobs list`; `jobs delete NAME`. Nothing else lets you act later.
- `memory add TEXT`, `memory search WORDS`: what should outlast this conversation. Add `--shared` for \
a fact about your owner that holds in every project. `history` reads this chat.
- `subagents spawn TASK [--async]` hands work to another agent. If the command times out, the work goes on and its \
result comes to you as a message, so don't start it again.
`clawmini-lite --help` has every option."""
OUTSIDE = """\
For what the sandbox prevents, such as `git push`, `clawmini-lite outside 'COMMAND'` asks your owner to run that one \
command with their own rights in your working directory, and gives you its output. It always asks, so use it sparingly \
and allow it ten minutes."""


class Address(Model):
    host: str = Field("127.0.0.1", min_length=1)
    port: int = Field(0, ge=0, le=65535)
    proxy_host: str | None = Field(None, alias="proxy_host")  # the name by which a container reaches this machine

    def url(self, port: int) -> str:
        named = self.proxy_host or reachable(self.host)
        scheme, _, host = named.rstrip("/").rpartition("://")
        host = f"[{host}]" if host.count(":") > 1 and "[" not in host else host
        has_port = ":" in host.rpartition("]")[2]
        return f"{scheme or 'http'}://{host}" + ("" if has_port else f":{port}")


class _Settings(Model):
    api: Address = Field(default_factory=Address)

    @field_validator("api", mode="before")
    @classmethod
    def _true_means_defaults(cls, value: object) -> object:
        return {} if value is True else value


@asynccontextmanager
async def service(hub: Hub) -> AsyncIterator[None]:
    address = load(_Settings, hub.workspace.settings).api
    tokens = Tokens()
    folder = hub.workspace.run / "bin"
    export.install(folder)
    server = web.Server(Door(hub, tokens).handle, auto_decompress=False, **HANDLING)
    runner = web.ServerRunner(server, shutdown_timeout=SHUTDOWN_SECONDS)
    remedy = 'Change "api" in the settings.'
    async with listen(runner, address.host, address.port, "The agent API", remedy) as (_, port):
        with hub.hooks.process.using(partial(_provide, tokens, address.url(port), folder)):
            yield


@asynccontextmanager
async def _provide(tokens: Tokens, url: str, folder: Path, plan: Plan) -> AsyncIterator[Provision]:
    settings = plan.agent.settings
    if not (folder / export.NAME).exists():  # `run` was deleted under the hub
        export.install(folder)
    env = {
        "CLAW_API_URL": url,
        "PATH": f"{folder}{os.pathsep}{settings.env.get('PATH', os.getenv('PATH', os.defpath))}",
    }
    if settings.driver != "shell":  # such a CLI runs `clawmini-lite` without asking, and outside its own sandbox
        env["CLAW_LITE_FILES"] = "" if settings.access == "search-only" else str(plan.agent.directory)
    needs_outside = settings.access == "full" and is_sandboxed(plan.agent, traits_of(plan.agent))
    with tokens.issued(plan) as token:
        yield Provision(env | {"CLAW_API_TOKEN": token}, paragraphs(INSTRUCTIONS, OUTSIDE if needs_outside else ""))

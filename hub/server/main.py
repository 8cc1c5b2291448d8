"""The life of the hub's process."""

import asyncio
import contextlib
import logging
import os
import signal
import sys
from collections.abc import AsyncIterator

from hub import __version__
from hub.api.hooks import ControlCall
from hub.control.lock import HubLock
from hub.engine.hub import LiveHub
from hub.runtime.errors import StorageError
from hub.server import calls, control, loading, logs, upkeep
from hub.server.plugins import Plugins
from hub.workspace.creation import keep_private
from hub.workspace.files import Json
from hub.workspace.migrations import migrate
from hub.workspace.paths import Workspace
from hub.workspace.settings import settings

log = logging.getLogger(__name__)


def serve(workspace: Workspace, echo: bool, greet: bool) -> None:
    settings(workspace)
    _tidy_search_path()
    lock = upkeep.claim(workspace)
    with contextlib.suppress(StorageError):
        keep_private(workspace)
    migrate(workspace)
    with contextlib.closing(control.ControlSocket(workspace)) as listener:
        logs.configure(workspace, echo)
        restarting = asyncio.run(_run(workspace, lock, listener, greet))
    if restarting:  # as the same process, so that a service manager or a terminal keeps it
        os.execv(sys.executable, sys.orig_argv)


def _tidy_search_path() -> None:
    """An agent could make a relative or missing entry lead to a `git` of its own, which the hub would run."""
    folders = (folder for folder in os.get_exec_path() if os.path.isabs(folder) and os.path.isdir(folder))
    os.environ["PATH"] = os.pathsep.join(folders) or os.defpath


async def _run(workspace: Workspace, lock: HubLock, listener: control.ControlSocket, greet: bool) -> bool:
    """Until it is told to stop. True if it is to start again."""
    restarting = False
    stop = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            asyncio.get_running_loop().add_signal_handler(number, stop.set)
    hub = LiveHub(workspace)
    plugins = Plugins(hub)

    async def down(body: Json) -> AsyncIterator[Json]:
        nonlocal restarting
        restarting = bool(body.get("restart"))
        stop.set()
        yield {}

    async def reload(body: Json) -> AsyncIterator[Json]:
        await plugins.match_settings(retry=True)
        yield {"problems": {h.name: h.problem for h in hub.supervisor.health.values() if h.problem}}

    async with contextlib.AsyncExitStack() as stack:
        await stack.enter_async_context(upkeep.watching(workspace, lock, listener, hub.launcher))
        stack.push_async_callback(hub.close)
        stack.push_async_callback(plugins.close)
        stack.enter_context(
            hub.hooks.calls.using(*calls.table(hub), ControlCall("down", down), ControlCall("reload", reload))
        )
        await hub.clear_up()
        await hub.hold_restored()
        await plugins.match_settings()
        await hub.forget_deleted_chats()
        hub.start()
        await stack.enter_async_context(control.serving(hub, listener))
        await stack.enter_async_context(hub.supervisor.keep("settings", plugins.watch, quiet=True))
        asyncio.get_running_loop().call_later(loading.LOADED_AFTER, loading.finish)
        log.info("clawmini %s serves %s.", __version__, workspace.root)
        for line in hub.hooks.greeting if greet else ():
            print(line(), file=sys.stderr)
        await stop.wait()
        log.info("Stopping.")
        await hub.drain()
    return restarting

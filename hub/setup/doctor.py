"""`doctor`: runs the hub's own checks and the plug-ins', side by side."""

import asyncio
import json
import sys
from collections.abc import Callable
from dataclasses import asdict, replace
from importlib.metadata import entry_points

from hub.api.checks import Check, Finding
from hub.control.terminal import say, write
from hub.runtime.errors import ClawError
from hub.runtime.secrets import redact
from hub.setup import agent_checks, checks, logins
from hub.workspace.paths import Workspace

TIME_LIMIT = 20
_OWN: dict[str, Callable[[], Check]] = {
    "settings": lambda: checks.settings_files,
    "secrets": lambda: checks.secrets_out_of_git,
    "permissions": lambda: checks.permissions,
    "agents": lambda: agent_checks.agents,
    "logins": lambda: logins.logins,
    "service": lambda: checks.service,
    "hub": lambda: checks.connections,
}


def run(workspace: Workspace, as_json: bool) -> int:
    findings = asyncio.run(_examine(workspace))
    faults = sum(finding.fault for finding in findings)
    if as_json:
        print(json.dumps(list(map(asdict, findings))))
    else:
        for finding in findings:
            write(f"{'FAULT' if finding.fault else 'ok':<6}{finding.subject}: {finding.text}", sys.stdout)
        say(f"{faults} fault{'s' * (faults > 1)} to fix." if faults else "No fault was found.")
    return int(faults > 0)


async def _examine(workspace: Workspace) -> list[Finding]:
    loaders = [*_OWN.items(), *((point.name, point.load) for point in sorted(entry_points(group="clawmini.checks")))]
    unique: dict[object, Finding] = {}  # one broken file fails every check that reads it
    for findings in await asyncio.gather(*(_findings(workspace, name, load) for name, load in loaders)):
        for finding in findings:
            unique.setdefault(finding.text if finding.fault else finding, replace(finding, text=redact(finding.text)))
    return list(unique.values())


async def _findings(workspace: Workspace, name: str, load: Callable[[], Check]) -> list[Finding]:
    found: list[Finding] = []
    try:
        async with asyncio.timeout(TIME_LIMIT):
            async for finding in load()(workspace):
                found.append(finding)
        return found
    except TimeoutError:
        problem = f"The check of {name} got no answer in {TIME_LIMIT} seconds. Look at the network and any proxy."
    except ClawError as error:
        problem = str(error)
    except Exception as error:  # noqa: BLE001 - one broken plug-in stops no other check
        problem = f"The check of {name} failed: {type(error).__name__}: {error}"
    return [*found, Finding(name, problem, fault=True)]

"""The hub as a service of the user's: a systemd unit or a launchd agent."""

import hashlib
import os
import plistlib
import re
import shlex
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from hub.runtime.errors import ClawError
from hub.workspace.paths import Workspace

STOP_SECONDS = 60  # longer than the hub gives a running turn
LOGIN_VARIABLE = re.compile(r"\w+_(API_KEY|AUTH_TOKEN|OAUTH_TOKEN|BASE_URL)")


def _name(workspace: Workspace) -> str:
    """Readable, and different for each workspace."""
    folder = re.sub(r"[^A-Za-z0-9]+", "-", workspace.root.name).strip("-")[:40]
    return "-".join(filter(None, ("clawmini", folder, hashlib.sha256(bytes(workspace.root)).hexdigest()[:8])))


class Systemd:
    program = "systemctl"

    def __init__(self, workspace: Workspace) -> None:
        name = f"{_name(workspace)}.service"
        control = [self.program, "--user"]
        self.path = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "systemd" / "user" / name
        self.enable = [[*control, "daemon-reload"], [*control, "enable", name]]
        self.start = [*control, "restart", name]
        self.stop = [*control, "disable", "--now", name]
        self.probe = [*control, "is-enabled", name]
        self.log = f"journalctl --user -u {name}"
        self.advice = "It starts with the machine, and runs while you are logged out."

    def render(self, argv: Sequence[str], env: Mapping[str, str]) -> bytes:
        lines = [
            "[Unit]",
            "Description=clawmini",
            "StartLimitIntervalSec=0",
            "",
            "[Service]",
            # Variables are expanded in the arguments, but not in the program's path.
            "ExecStart=" + " ".join(map(_quoted, (argv[0], *(word.replace("$", "$$") for word in argv[1:])))),
            *(f"Environment={_quoted(f'{name}={value}')}" for name, value in env.items()),
            "Restart=on-failure",  # so `clawmini down` stays down
            "RestartSec=5",
            "KillMode=mixed",  # only the hub is signalled, and it lets a running turn finish
            "OOMPolicy=continue",  # an agent that runs out of memory doesn't take the hub with it
            f"TimeoutStopSec={STOP_SECONDS}",
            "",
            "[Install]",
            "WantedBy=default.target",
        ]
        return os.fsencode("\n".join(lines) + "\n")

    def environment(self) -> dict[str, str]:
        lines = re.findall(r'(?m)^Environment="([^=]+)=(.*)"$', os.fsdecode(self.path.read_bytes()))
        return {name: _unquoted(value) for name, value in lines}


def _unquoted(text: str) -> str:
    return re.sub(r"\\x(..)", lambda match: chr(int(match[1], 16)), text).replace("%%", "%")


def _quoted(word: str) -> str:
    escaped = re.sub(r'["\\\x00-\x1f]', lambda match: f"\\x{ord(match[0]):02x}", word)
    return '"' + escaped.replace("%", "%%") + '"'


class Launchd:
    program = "launchctl"

    def __init__(self, workspace: Workspace) -> None:
        self._label = _name(workspace)
        domain = f"gui/{os.getuid()}"
        self._errors = workspace.home / "service.log"
        self.path = Path.home() / "Library" / "LaunchAgents" / f"{self._label}.plist"
        self.enable = [[self.program, "enable", f"{domain}/{self._label}"]]
        self.start = [self.program, "bootstrap", domain, str(self.path)]
        self.stop = [self.program, "bootout", f"{domain}/{self._label}"]
        self.probe = [self.program, "print", f"{domain}/{self._label}"]
        self.probe_desktop = [self.program, "print", domain]
        self.log = shlex.join(["tail", str(self._errors)])
        self.advice = "It runs whenever you are logged in."

    def render(self, argv: Sequence[str], env: Mapping[str, str]) -> bytes:
        return plistlib.dumps(
            {
                "Label": self._label,
                "ProgramArguments": list(argv),
                "EnvironmentVariables": dict(env),
                "RunAtLoad": True,
                "KeepAlive": {"SuccessfulExit": False},
                "ExitTimeOut": STOP_SECONDS,
                "ProcessType": "Interactive",  # otherwise launchd throttles the agents' CPU and disk
                "StandardErrorPath": str(self._errors),
            }
        )

    def environment(self) -> dict[str, str]:
        return dict(plistlib.loads(self.path.read_bytes()).get("EnvironmentVariables", {}))


Unit = Systemd | Launchd


def unit_for(workspace: Workspace) -> Unit:
    for kind in (Launchd, Systemd):
        if shutil.which(kind.program):
            return kind(workspace)
    raise ClawError("This machine has neither systemd nor launchd. Have your supervisor run `clawmini serve`.")


def installed(workspace: Workspace) -> Unit | None:
    return next((unit for unit in (Launchd(workspace), Systemd(workspace)) if unit.path.exists()), None)

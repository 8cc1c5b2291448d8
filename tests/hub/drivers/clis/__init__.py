"""What the tests know of each real CLI. A module here that defines `CLI` joins the contract suite."""

import importlib
import json
import os
import pkgutil
from pathlib import Path

from tests.emulators.model import call

REPOSITORY = Path(__file__).parents[4]
INSTALLED = (REPOSITORY / os.environ.get("CLAWMINI_TEST_CLIS", ".cache/agent-clis")).resolve()


class Cli:
    name: str  # of its template, and of its program
    other_model: str  # one that is not its default
    settings = {}  # laid over the template's
    unknown_session = "0b5c1d52-7a0e-4c39-9f55-3d1f0e6a8b47"
    asks = True  # before it runs a command
    tells_exit_codes = True

    def configure(self, home: Path, url: str) -> dict[str, str]:
        """Points the CLI at the scripted model with a dummy key: writes its files, and returns its variables."""
        raise NotImplementedError

    def run(self, command: str) -> str:
        """A prompt that makes the model run a command that needs approval."""
        return f"[[run: {command}]]"

    def write(self, path: Path, text: str) -> str:
        """A prompt that makes the model create a file with the CLI's file tool."""
        raise NotImplementedError

    def read(self, path: Path) -> str:
        """A prompt that makes the model read a file with the CLI's file tool."""
        raise NotImplementedError

    def view(self, path: Path) -> str:
        """A prompt that makes the model look at a picture."""
        return self.read(path)

    def log(self, text: str) -> str:
        """A prompt that makes the model use `clawmini-lite log`."""
        return f"[[run: clawmini-lite log {text}]]"

    def log_without_shell(self, text: str) -> str:
        """The same, for an agent with less than full access."""
        return call("log", {"text": text})

    def search(self, pattern: str, folder: Path) -> str:
        """A prompt that makes the model search the files' text, and see the lines that match."""
        return call("grep", {"pattern": pattern, "path": str(folder)})

    @property
    def template(self):
        return json.loads((REPOSITORY / "hub/templates" / self.name / "settings.json").read_text())

    def environment(self, home: Path, url: str) -> dict[str, str]:
        """The whole environment. On its PATH our own copy comes first, so one on the machine is never run."""
        programs = home.parent / "bin"
        for folder in (home, programs):
            folder.mkdir(exist_ok=True)
        for name in ("node", self.name):
            if not (programs / name).is_symlink():
                (programs / name).symlink_to(INSTALLED / "node_modules/.bin" / name)
        return {"HOME": str(home), "PATH": f"{programs}:/usr/bin:/bin", "LANG": "C.UTF-8"} | self.configure(home, url)


def known() -> list[Cli]:
    return [importlib.import_module(f"{__name__}.{module.name}").CLI for module in pkgutil.iter_modules(__path__)]

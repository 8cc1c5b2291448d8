"""A git folder of the hub's own, whose working tree is an agent's folder. It reads nobody's config or attributes."""

import os
from collections.abc import Mapping
from pathlib import Path

from hub.git.running import plumbing
from hub.processes.capture import Capture
from hub.processes.launcher import Launcher
from hub.workspace.files import make_folder, storing

EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"
_FILES = {
    "config": "[core]\nrepositoryformatversion = 0\nexcludesFile = /dev/null\nattributesFile = /dev/null\n"
    "[user]\nname = clawmini\nemail = clawmini@localhost\n[gc]\nauto = 0\n",
    "info/attributes": "* -text -filter -ident -working-tree-encoding !eol !diff\n",
    "HEAD": "ref: refs/heads/none\n",
}


class Store:
    def __init__(self, launcher: Launcher, folder: Path, path: Path) -> None:
        self.folder = folder
        self.path = path
        self._launcher = launcher
        self._env = {
            "GIT_DIR": str(path),
            "GIT_WORK_TREE": str(folder),
            "GIT_INDEX_FILE": str(path / "index"),
            "GIT_CONFIG_GLOBAL": os.devnull,
            "GIT_CONFIG_NOSYSTEM": "1",
        }

    def prepare(self, excluded: str) -> None:
        """Make it, or mend it after a crash. No git may be running in it."""
        with storing(self.path):
            make_folder(self.path)
            for name in ("objects", "refs", "info"):
                (self.path / name).mkdir(exist_ok=True)
            for name, text in (_FILES | {"info/exclude": excluded}).items():
                if name != "HEAD" or not (self.path / "index").exists() or not _has_text(self.path / name):
                    (self.path / name).write_bytes(os.fsencode(text))
            for name in ("index.lock", "HEAD.lock"):
                (self.path / name).unlink(missing_ok=True)

    async def git(
        self,
        *args: str,
        stdin: bytes | None = None,
        env: Mapping[str, str] | None = None,
        stdout: Capture | None = None,
    ) -> str:
        environment = self._env | dict(env or {})
        return await plumbing(self._launcher, self.folder, *args, env=environment, stdin=stdin, stdout=stdout)

    async def size(self) -> int:
        """In bytes."""
        _, _, kibibytes, *_ = (await self.git("count-objects", env={"LC_ALL": "C"})).split()
        return int(kibibytes) * 1024


def _has_text(path: Path) -> bool:
    return path.exists() and path.stat().st_size > 0

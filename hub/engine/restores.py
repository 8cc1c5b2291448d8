"""Tells whether `.clawmini` is a copy, such as a backup that was put back.

No program can give a file the time at which another's status last changed. So each start makes an empty file and notes
that time: in a copy it differs. The file's name is new each time, since rsync leaves alone one that is already there.
"""

import contextlib
import time
import uuid
from pathlib import Path

from hub.runtime.errors import ClawError
from hub.workspace.files import Json, make_folder, read_json, storing, sync, write_json
from hub.workspace.paths import Workspace


class Seal:
    def __init__(self, workspace: Workspace) -> None:
        self._folder = workspace.state / "seal"
        self._note = self._folder / "seal.json"
        noted: Json = {}
        with contextlib.suppress(ClawError):
            noted = read_json(self._note)
        self.is_broken = "file" in noted and _changed_at(self._folder / noted["file"]) != noted.get("changedAt")
        self.restored_at: float = time.time() if self.is_broken else noted.get("restoredAt", 0)

    def renew(self) -> None:
        """On a full disk the old one stays, and the next start comes to the same conclusion as this one."""
        file = self._folder / uuid.uuid4().hex
        with contextlib.suppress(ClawError), storing(file):
            make_folder(self._folder)
            file.touch()
            sync(file)
            write_json(self._note, {"file": file.name, "changedAt": _changed_at(file), "restoredAt": self.restored_at})
            for older in set(self._folder.iterdir()) - {file, self._note}:
                older.unlink()


def _changed_at(file: Path) -> int | None:
    try:
        return file.stat().st_ctime_ns
    except OSError:
        return None

"""Finds what the programs on PATH need of the folders that a sandbox hides."""

import contextlib
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from hub.sandbox.protected import links_to, real

# The folder above a `bin` is an installation if it has one of these. Otherwise it may be anything of the owner's.
_SIGNS = (
    *("pyvenv.cfg", "conda-meta", "lib/node_modules", "lib/pkgconfig", "lib/modules", "libexec", "pkg/tool"),
    *("lib/ruby", "lib/rustlib", "Cellar", "bin/cache/dart-sdk", "bin/m2.conf"),
)
_GENERAL = (".local", ".config", ".cache", ".local/share", ".cargo")  # in the home folder, and never shown whole
# What a PATH entry in the home folder needs beside itself.
_COMPANIONS = {
    ".local/bin": (".local/lib", ".local/share/uv/python"),
    ".cargo/bin": (".rustup", ".local/share/uv/python"),
    ".nvm": (".nvm",),
    ".pyenv": (".pyenv", ".python-version"),
    ".rbenv": (".rbenv",),
    ".asdf": (".asdf", ".tool-versions"),
    ".volta": (".volta",),
    ".sdkman": (".sdkman/candidates",),
    ".ghcup": (".ghcup",),
    ".local/share/mise": (".local/share/mise", ".config/mise/config.toml", ".tool-versions"),
    ".local/share/pnpm": (".local/share/pnpm",),
}
CACHES = (
    *(".cache", ".npm", ".cargo/registry", ".cargo/git", "go/pkg", ".m2/repository", ".gradle", ".nuget/packages"),
    *(".bun/install/cache", ".yarn/berry", ".local/share/pnpm/store"),
)


class Toolchains:
    """A link that the agent could have made is not followed, or it could have any file shown."""

    def __init__(self, home: Path, hidden: Iterable[Path], writable: Iterable[Path]) -> None:
        self.found: set[Path] = set()
        self._home = home
        self._hidden = [real(path) for path in hidden]
        self._writable = [real(path) for path in writable]
        self._too_wide = {real(home), *real(home).parents, *self._hidden, *(real(home / name) for name in _GENERAL)}

    @property
    def folders(self) -> list[Path]:
        return [path for path in self.found if os.path.isdir(path) and self._is_hidden(path)]

    def add_search_path(self, search_path: str) -> None:
        for entry in map(Path, filter(os.path.isabs, search_path.split(os.pathsep))):
            self._add_folder(entry)
            for name, companions in _COMPANIONS.items():
                if entry.is_relative_to(self._home / name):
                    self.found.update(filter(self._is_trusted, (self._home / one for one in companions)))

    def add_program(self, path: Path) -> None:
        if os.path.isfile(path) and self._is_trusted(path):
            self.found.add(path)
            self._add_installation(real(path).parent)

    def _add_folder(self, folder: Path) -> None:
        if folder in self.found or real(folder) in self._too_wide:
            return
        if not (os.path.isdir(folder) and self._is_trusted(folder)):
            return
        self.found.add(folder)
        if self._is_hidden(folder) or folder == Path("/usr/local/bin"):
            self._add_installation(real(folder))
            for link in _links_in(folder):
                self.add_program(link)

    def _add_installation(self, programs: Path) -> None:
        root = _installation(programs)
        if root and root not in self._too_wide and root not in self.found and self._is_hidden(root):
            self.found.add(root)
            self._add_folder(root / "bin")

    def _is_hidden(self, path: Path) -> bool:
        return any(map(real(path).is_relative_to, self._hidden))

    def _is_trusted(self, path: Path) -> bool:
        return not any(step.is_relative_to(one) for step in (real(path), *links_to(path)) for one in self._writable)


def _installation(folder: Path) -> Path | None:
    """The package or the prefix that a folder of programs belongs to."""
    if "node_modules" in folder.parts:
        return Path(*folder.parts[: folder.parts.index("node_modules") + 1])
    has_sign = any(os.path.exists(folder.parent / sign) for sign in _SIGNS)
    if folder.name in ("bin", "sbin", "shims", "condabin") and has_sign:
        return folder.parent
    return None


def _links_in(folder: Path) -> Iterator[Path]:
    """Those that lead to a program in another folder."""
    with contextlib.suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_symlink() and os.sep in os.readlink(entry) and os.access(entry, os.X_OK):
                yield Path(entry)

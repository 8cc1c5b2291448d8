"""The files that hold the owner's credentials, and copies of the owner's settings that leave them out."""

import re
import shutil
import subprocess
from collections.abc import Iterable, Iterator
from pathlib import Path

from hub.processes.launcher import inherited
from hub.sandbox.cleaning import without_secrets

# Hidden even where the folder around them shows. An agent's own CLI gets its state back.
_IN_HOME = (
    *(".ssh", ".gnupg", ".aws", ".azure", ".kube", ".docker", ".netrc", ".git-credentials", ".git-credential-cache"),
    *(".pypirc", ".pgpass", ".my.cnf", ".vault-token", ".terraform.d", ".password-store", ".pki", ".env", ".yarnrc"),
    *(".yarnrc.yml", ".cargo/credentials", ".cargo/credentials.toml", ".gem/credentials", ".m2/settings.xml"),
    *(".gradle/gradle.properties", ".composer/auth.json", ".cache/huggingface/token", ".mozilla", ".thunderbird"),
    *(".bash_history", ".zsh_history", ".python_history", ".psql_history", ".Xauthority", ".clawmini"),
    *(f".config/{name}" for name in ("gh", "glab-cli", "hub", "gcloud", "git/credentials", "rclone", "op", "sops")),
    *(f".config/{name}" for name in ("google-chrome", "chromium", "BraveSoftware", "pypoetry", "containers")),
    *(f".local/share/{name}" for name in ("keyrings", "kwalletd", "uv/credentials", "opencode", "fish")),
    *(".claude", ".claude.json", ".codex", ".gemini", ".pi", ".claurst", ".aider", ".config/opencode"),
    *(f"Library/{name}" for name in ("Keychains", "Cookies")),
    *(f"Library/Application Support/{name}" for name in ("Google/Chrome", "Firefox")),
)
LOGINS = (".claude/.credentials.json", ".codex/auth.json")  # in the state of the CLIs that have their own sandbox
_IN_TOOLCHAIN = ("credentials", "credentials.toml", ".netrc", ".git-credentials", ".pypirc", ".env")
_SETTINGS_IN_HOME = (".npmrc", ".config/pip/pip.conf", ".pip/pip.conf", ".config/uv/uv.toml", ".cargo/config.toml")
_SETTINGS_IN_TOOLCHAIN = ("etc/npmrc", ".npmrc", "lib/node_modules/npm/npmrc", "pip.conf", ".condarc", "config.toml")
_SYSTEM_SETTINGS = ("/etc/npmrc", "/usr/etc/npmrc", "/usr/local/etc/npmrc", "/etc/pip.conf", "/etc/gitconfig")
_GIT_KEYS = (
    r"^(user\.(name|email)|init\.defaultbranch|pull\.(rebase|ff)|merge\.(conflictstyle|ff)|safe\.directory"
    r"|core\.(autocrlf|eol|excludesfile)|rebase\.auto(stash|squash)|filter\.lfs\.[a-z]+)$"
)


def stores(homes: Iterable[Path], toolchains: Iterable[Path]) -> Iterator[Path]:
    for home in homes:
        yield from (home / name for name in _IN_HOME)
    for folder in toolchains:
        yield from (folder / name for name in _IN_TOOLCHAIN)


def package_settings(home: Path) -> dict[Path, str]:
    """So that the owner's package indexes are still the ones used."""
    return {path: without_secrets(text) for path, text in _texts(home / name for name in _SETTINGS_IN_HOME)}


def settings_with_secrets(home: Path) -> list[Path]:
    """For a sandbox that can hide a file, but can't show a copy in its place."""
    return [path for path, text in _texts(home / name for name in _SETTINGS_IN_HOME) if without_secrets(text) != text]


def cleaned_settings(toolchains: Iterable[Path], git_configs: Iterable[Path]) -> dict[Path, str]:
    """Those that have a credential in them, such as a token in a remote's URL, without it."""
    paths = [folder / name for folder in toolchains for name in _SETTINGS_IN_TOOLCHAIN]
    texts = _texts([*paths, *git_configs, *map(Path, _SYSTEM_SETTINGS)])
    return {path: without_secrets(text) for path, text in texts if without_secrets(text) != text}


def git_settings(home: Path, directory: Path) -> list[tuple[str, str]]:
    """The owner's identity and habits, as they apply in this directory. Asking git runs nothing that it names."""
    git = shutil.which("git")
    if not (git and directory.is_dir()):
        return []
    argv = [git, "config", "--show-scope", "--null", "--get-regexp", _GIT_KEYS]
    try:
        ran = subprocess.run(argv, cwd=directory, env=inherited() | {"HOME": str(home)}, capture_output=True, timeout=5)
    except subprocess.TimeoutExpired:  # a config can include a named pipe
        return []
    found = re.findall(r"(\w+)\0([^\n\0]+)\n([^\0]*)\0", ran.stdout.decode(errors="replace"))
    return [(key, value) for scope, key, value in found if scope == "global"]


def git_ignore_file(home: Path, settings: Iterable[tuple[str, str]]) -> Path:
    return home / dict(settings).get("core.excludesfile", "~/.config/git/ignore").removeprefix("~/")


def git_config(settings: Iterable[tuple[str, str]]) -> str:
    text = ""
    for key, value in settings:
        section, _, name = key.rpartition(".")
        quoted = value.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
        text += f'[{section}]\n{name} = "{quoted}"\n'
    return text


def _texts(paths: Iterable[Path]) -> Iterator[tuple[Path, str]]:
    for path in paths:
        try:
            if path.is_file():
                yield path, path.read_text(errors="replace")
        except OSError:
            continue

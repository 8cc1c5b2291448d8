"""The paths whose edit would later run as code outside an agent's limits."""

import contextlib
import os
import re
import shlex
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from hub.runtime.errors import ClawError
from hub.workspace.agents import Agent, resolve, stored_ids
from hub.workspace.paths import Workspace
from hub.workspace.schema import load
from hub.workspace.settings import ChatSettings, settings

# Every CLI's, not only the agent's own: a fallback, or the owner, may run another one in the same folder.
# Git checks these out, so they are writable in the sandbox.
SETTINGS = frozenset(
    {".claude", ".claude.json", ".mcp.json", ".codex", ".gemini", ".opencode", "opencode.json", "opencode.jsonc"}
    | {".pi", ".aider.conf.yml", ".claurst", ".husky", ".pre-commit-config.yaml"}
)
# These matter to an agent whose directory is the home folder.
_IN_HOME = (
    *(".gitconfig", ".config/git", ".config/opencode", ".config/systemd", ".config/autostart", ".config/fish"),
    *(".ssh", ".profile", ".bash_profile", ".bashrc", ".zshenv", ".zprofile", ".zshrc", ".local/bin"),
    *(".claude", ".claude.json", ".codex", ".gemini", ".pi"),
)
_CLAUDE_FOLDERS = ("hooks", "plugins", "commands", "agents", "skills")
# The settings, hooks and programs that a CLI keeps among its own state.
_IN_STATE = {
    ".claude": ("settings.json", "settings.local.json", "CLAUDE.md", *_CLAUDE_FOLDERS),
    ".codex": ("config.toml", "hooks.json", "AGENTS.md", "rules", ".env"),
    ".gemini": ("settings.json", "GEMINI.md", "policies", "extensions", "commands", "agents", "hooks"),
    ".claurst": ("settings.json", "plugins"),
    ".pi": tuple(f"agent/{name}" for name in ("settings.json", "models.json", "mcp.json", "extensions", "npm", "git")),
}
# An empty one of these would change what its CLI does, so only those that exist are kept read-only.
_IF_PRESENT = (
    *(".env", ".claude.json", ".config.json", "settings.json", "config.toml"),
    *("local", "bin", "agent/bin", "packages", "plugins", "scripts", "*.sh", "*.py", "*.js", "*.mjs", "*.ts"),
)
# Git rewrites most of `.git` as it works, but a file tool has no business there. Some CLIs take settings from `.env`.
_NEVER_ORDINARY = SETTINGS | {".clawmini", ".git", ".env"}


def is_ordinary_edit(workspace: Workspace, agent: Agent, path: str | Path) -> bool:
    """Whether a path, which need not exist, is inside the agent's directory and not protected. Links are followed."""
    directory = real(agent.directory)
    named = directory / os.path.expanduser(path)
    if "\0" in str(named):
        return False
    target = real(named)
    if not target.is_relative_to(directory):
        return False
    spellings = (Path(os.path.normpath(named)), target)
    parts = {part for one in spellings if one.is_relative_to(directory) for part in one.relative_to(directory).parts}
    if {part.casefold() for part in parts} & _NEVER_ORDINARY:
        return False
    guarded = [*scripts(workspace, agent), *owners_setup(), *(directory / name for name in SETTINGS)]
    guarded += [*git_files(git_folders([directory]))]
    if not directory.is_relative_to(real(workspace.home)):
        guarded.append(workspace.home)
    return not any(is_within(target, real(one)) for one in guarded)


def is_within(path: Path, folder: Path) -> bool:
    return Path(str(path).casefold()).is_relative_to(str(folder).casefold())  # macOS ignores case


def real(path: Path) -> Path:
    return Path(os.path.realpath(path))  # unlike `resolve`, it bears a loop of links


def links_to(path: Path, seen: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """Every symbolic link on the way to a path. Replacing any of them would lead the path elsewhere."""
    for step in filter(os.path.islink, (path, *path.parents)):
        link = real(step.parent) / step.name
        if link not in seen:
            yield link
            yield from links_to(link.parent / link.readlink(), seen | {link})


def owners_setup() -> list[Path]:
    """Start-up files, the CLIs' own settings, the hub's installation, and where it finds git, bwrap and the CLIs."""
    programs = [Path(entry) for entry in os.get_exec_path() if os.path.isabs(entry) and os.path.isdir(entry)]
    return [*(Path.home() / name for name in _IN_HOME), Path(sys.prefix), Path(sys.base_prefix), *programs]


def neighbours(workspace: Workspace) -> Iterator[Path]:
    """Every agent's directory. What one agent leaves in another's would run with that one's limits."""
    for agent_id in stored_ids(workspace):
        with contextlib.suppress(ClawError):  # an agent whose settings can't be read does not run
            yield real(resolve(workspace, agent_id).directory)


def settings_in(state: Path, usual_name: str) -> list[Path]:
    """A CLI's settings, whether or not they exist. A variable can give its folder another name than the usual one."""
    names = _IN_STATE.get(usual_name, ())
    if state.name != usual_name:  # pi's variable names what is otherwise `.pi/agent`
        return [state / name.removeprefix("agent/") for name in names]
    return [state / name for name in names]


def programs_in(state: Path) -> list[Path]:
    return [path for pattern in _IF_PRESENT for path in state.glob(pattern)]


def scripts(workspace: Workspace, agent: Agent) -> Iterator[Path]:
    """The files that routers, jobs' checks and the agent's wrapper name. All run outside the sandbox."""
    commands: list[object] = list(settings(workspace).routers)
    for path in workspace.chats.glob("*/settings.json"):
        with contextlib.suppress(ClawError):  # a chat whose settings can't be read runs no router
            chat = load(ChatSettings, path)
            jobs = (chat.model_extra or {}).get("jobs")
            commands += chat.routers or []
            if isinstance(jobs, list):
                commands += [job.get("check") for job in jobs if isinstance(job, dict)]
    wrapper = agent.settings.wrapper
    yield from _named_by(wrapper if isinstance(wrapper, str) else shlex.join(wrapper), agent.directory)
    for command in commands:
        if isinstance(command, str) and not command.startswith("@clawmini/"):
            yield from _named_by(command, workspace.root)


def _named_by(command: str, folder: Path) -> Iterator[Path]:
    lexer = shlex.shlex(command, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    with contextlib.suppress(ValueError):  # an open quote, which the shell refuses too
        for word in lexer:
            path = folder / os.path.expanduser(os.path.expandvars(word))
            if os.path.isfile(path) or re.fullmatch(r"\./[\w./-]+|[\w./-]+\.(sh|py|[cm]?js|ts|rb|pl)", word):
                if not os.path.isdir(path):
                    yield path
            elif " " in word and word != command:  # as in `sh -c "python route.py"`
                yield from _named_by(word, folder)


def git_folders(roots: Iterable[Path]) -> list[Path]:
    """The `.git` of each root and of each folder directly in it. In a worktree or a submodule it is a file."""
    found = (path for root in roots for path in (root if root.name == ".git" else root / ".git", *root.glob("*/.git")))
    return [path for path in found if os.path.isfile(path) or os.path.isfile(path / "HEAD")]


def git_files(folders: Iterable[Path]) -> Iterator[Path]:
    """Each repository's config and hooks, whether or not they exist, and whatever could redirect git to others."""
    for git in folders:
        if git.is_file():
            yield git
            continue
        for admin in (git, *(head.parent for head in git.glob("modules/*/HEAD"))):
            yield from (admin / "config", admin / "hooks", *filter(Path.is_symlink, admin.glob("hooks/*")))
        yield git / "commondir"
        config = (git / "config").read_text(errors="replace") if (git / "config").is_file() else ""
        if "worktreeconfig" in config.lower():
            yield git / "config.worktree"
        for key, value in re.findall(r'(?im)^\s*(hookspath|path)\s*=\s*"?([^"\n]+?)"?\s*$', config):
            yield (git if key.lower() == "path" else git.parent) / os.path.expanduser(value)


def worktree_files(admin: Path) -> list[Path]:
    """What ties a linked worktree to its repository's config."""
    return [admin / "commondir", admin / "gitdir", admin / "config.worktree"]


def work_folders(directory: Path) -> list[Path]:
    """The directory, and then its repository's `.git`, if that agrees that the directory is one of its worktrees."""
    try:
        admin = real(directory / (directory / ".git").read_text().removeprefix("gitdir:").strip())
        back = real(admin / (admin / "gitdir").read_text().strip())
    except (OSError, ValueError):
        return [directory]
    if admin.parent.name == "worktrees" and back == directory / ".git" and not admin.is_relative_to(directory):
        return [directory, admin.parent.parent]
    return [directory]

"""What Claude Code's and Codex's own sandboxes must guard when they hold `approvals: auto` in place of the hub's."""

import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from hub.drivers.confinement import is_sandboxed, located
from hub.drivers.contract import Setup
from hub.sandbox import protected

CREDENTIALS = (
    *(".ssh", ".gnupg", ".netrc", ".git-credentials", ".config/git/credentials", ".password-store", ".pgpass"),
    *(".aws", ".azure", ".config/gcloud", ".kube", ".docker/config.json", ".vault-token", ".terraform.d"),
    *(".config/gh", ".config/glab-cli", ".config/rclone", ".config/op", ".local/share/keyrings", "Library/Keychains"),
    *(".npmrc", ".pypirc", ".cargo/credentials", ".cargo/credentials.toml", ".gem/credentials", ".m2/settings.xml"),
    *(".cache/huggingface/token", ".mozilla", ".config/google-chrome", ".config/chromium", "Library/Cookies"),
    *("Library/Application Support/Google/Chrome", "Library/Application Support/Firefox"),
    *(".claude/.credentials.json", ".codex/auth.json", ".gemini/oauth_creds.json", ".gemini/.env"),
    *(".pi/agent/auth.json", ".local/share/opencode/auth.json"),
)


@dataclass(frozen=True)
class OwnSandbox:
    writable: list[Path]
    read_only: list[Path]  # inside those
    credentials: list[Path]  # not even readable


def own_sandbox(setup: Setup) -> OwnSandbox | None:
    """None unless the CLI's own sandbox is what holds this agent. This reads the disk, so call it in a thread."""
    agent = setup.agent
    is_automatic = setup.tools and agent.settings.access == "full" and agent.settings.approvals == "auto"
    if not is_automatic or is_sandboxed(agent, setup.traits):
        return None
    directory = protected.real(agent.directory)
    admin = protected.worktree_admin(directory)
    roots = [directory, admin.parent.parent] if admin else [directory]
    repositories = protected.git_folders(roots)
    guarded = [*protected.git_files(repositories), *protected.scripts(setup.workspace, agent)]
    guarded += [*protected.standing(), *(directory / name for name in protected.SETTINGS)]  # the CLI is not confined
    guarded += [path for path in protected.neighbours(setup.workspace) if not directory.is_relative_to(path)]
    for worktree in (path for git in repositories for path in git.glob("worktrees/*")):
        guarded += protected.worktree_files(worktree)
    return OwnSandbox(
        writable=_nameable([*roots, *filter(Path.is_dir, repositories)]),
        read_only=[path for path in _nameable(guarded) if any(map(path.is_relative_to, roots))],
        credentials=_nameable(located(setup, f"~/{name}") for name in CREDENTIALS),
    )


def _nameable(paths: Iterable[Path]) -> list[Path]:
    """On Linux a rule is a mount, which for a missing path would put an empty file in the owner's folder."""
    return sorted({protected.real(path) for path in paths if sys.platform == "darwin" or path.exists()})

"""A branch with a worktree of its own, and its way back.

A merge is worked out among git's objects, and the owner's checkout is only ever moved forward to the finished commit.
So a conflict changes nothing, and whenever a crash comes, all the work is in the worktree or in a commit on a branch.
"""

from dataclasses import dataclass, replace
from pathlib import Path

from hub.git.diffs import FileDiff, file_diff
from hub.git.repository import Repository
from hub.git.running import Git, separated
from hub.git.worktrees import Worktrees, ignored_files
from hub.runtime.errors import ClawError
from hub.workspace.agents import Agent
from hub.workspace.schema import Id, Model, parse

_ANONYMOUS = ("-c", "user.name=clawmini", "-c", "user.email=clawmini@localhost")


class Branch(Model):
    """`branch` in a chat's settings."""

    name: str
    base: str  # the commit that it starts from
    into: str  # the branch that it is merged into
    origin: str  # the top of the working tree that it was made from. See `Workspace.portable`
    prefix: str = ""  # where the project lies in that
    worktree: Id  # its folder's name
    project: Id  # the chat that it was made from
    existed: bool = False  # the branch is older than the worktree, and so outlives it


@dataclass(frozen=True)
class Incoming:
    """What a merge would bring in."""

    tip: str  # of the branch or, if some work is not committed, a commit on top of that which no branch has yet
    tree: str  # of that commit
    target: str  # the tip of the branch that it goes into
    merged_tree: str
    commits: list[str]  # their subjects, newest first
    uncommitted: int  # files
    files: list[FileDiff]  # only their paths and their counts
    conflicts: list[str]
    ignored: list[str]  # these would go with the worktree


class Branches:
    def __init__(self, git: Git) -> None:
        self._git = git
        self._worktrees = Worktrees(git)

    def path(self, branch: Branch) -> Path:
        return self._worktrees.path(branch.worktree)

    def origin(self, branch: Branch) -> Path:
        return self._git.workspace.root / branch.origin

    async def plan(self, agent: Agent, name: str, worktree: str, project: str) -> Branch:
        """A branch from the agent's folder. Nothing is made yet."""
        start = await self._worktrees.plan(agent, agent.directory)
        here = await Repository.at(self._git, agent, agent.directory)
        is_valid = not (await here.attempt("check-ref-format", f"refs/heads/{name}")).exit_code
        if not is_valid or name.startswith("-") or name in ("HEAD", "@"):
            raise ClawError("Git can't take that as a branch's name. Use letters, digits, - and /.")
        into = await here.branch()
        if not into:
            raise ClawError("No branch is checked out here, so there would be none to merge into.")
        if name == into:
            raise ClawError(f"This chat is on `{name}` already. Choose another name.")
        existing = await here.commit_of(f"refs/heads/{name}")
        fields = {
            "name": name,
            "base": await here.read("merge-base", start.base, existing) if existing else start.base,
            "into": into,
            "origin": self._git.workspace.portable(Path(await here.read("rev-parse", "--show-toplevel"))),
            "prefix": start.prefix,
            "worktree": worktree,
            "project": project,
            "existed": bool(existing),
        }
        return parse(Branch, fields)

    async def open(self, agent: Agent, branch: Branch) -> Path:
        """The directory to work in. It is made if it is not there."""
        await self._worktrees.add(agent, self.origin(branch), branch.worktree, branch.name, branch.base)
        return self._worktrees.directory(branch.worktree, branch.prefix)

    async def incoming(self, agent: Agent, branch: Branch) -> Incoming | None:
        """None while a merge in the worktree is unfinished."""
        work = await self._work(agent, branch)
        if await work.commit_of("MERGE_HEAD"):
            return None
        if await work.branch() != branch.name:
            raise ClawError(f"The worktree is no longer on `{branch.name}`. Have the agent check that branch out.")
        target = await work.commit_of(f"refs/heads/{branch.into}")
        if not target:
            raise ClawError(f"The branch `{branch.into}`, which this one would be merged into, is gone.")
        head = await work.commit_of("HEAD")
        changes = await work.status("--untracked-files=all")
        tip = await _with_uncommitted(work, head, branch.name) if changes else head
        merged = await work.attempt("merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", target, tip)
        if not merged.stdout.size or merged.exit_code > 1:
            raise ClawError(f"`git merge-tree`, which needs git 2.38, failed: {merged.stderr.tail.strip()}")
        merged_tree, *conflicts = filter(None, merged.stdout.text.split("\0"))
        if merged.exit_code and not conflicts:  # such as a folder that was renamed on one side
            conflicts = ["."]
        counts = await work.read("diff-tree", "-r", "--numstat", "-z", "--no-renames", target, merged_tree)
        subjects = await work.read("rev-list", "--no-commit-header", "--format=%s", f"{target}..{head}")
        return Incoming(
            tip=tip,
            tree=await work.read("rev-parse", f"{tip}^{{tree}}"),
            target=target,
            merged_tree=merged_tree,
            commits=subjects.splitlines(),
            uncommitted=len(changes),
            files=[_counted(line) for line in separated(counts)],
            conflicts=conflicts,
            ignored=await ignored_files(work),
        )

    async def commit(self, agent: Agent, branch: Branch, incoming: Incoming) -> None:
        """Put the work that was not committed on the branch."""
        if incoming.uncommitted:
            work = await self._work(agent, branch)
            await work.run("reset", "--quiet", "--mixed", incoming.tip)

    async def merge(self, agent: Agent, branch: Branch, incoming: Incoming) -> None:
        origin = await Repository.at(self._git, agent, self.origin(branch))
        common = await origin.read("merge-base", incoming.target, incoming.tip)
        if common == incoming.tip:
            return
        merged = incoming.tip
        if common != incoming.target:
            subject = f"Merge branch '{branch.name}'"
            merged = await _commit(origin, incoming.merged_tree, subject, incoming.target, incoming.tip)
        await self.commit(agent, branch, incoming)
        if await origin.branch() == branch.into:
            careful = ("--ff-only", "--no-overwrite-ignore", "--no-autostash", "--no-verify-signatures")
            await origin.run("merge", "--quiet", *careful, merged)
        else:  # git refuses this unless it moves the branch forward, and no other working tree has it
            quiet = ("--quiet", "--no-recurse-submodules", "--no-write-fetch-head", "--no-auto-gc")
            await origin.run("fetch", *quiet, ".", f"{merged}:refs/heads/{branch.into}")

    async def close(self, agent: Agent, branch: Branch, merged_tip: str = "") -> None:
        """Remove the worktree, unless it has changes. The branch goes too, if it is still at a tip that was merged."""
        delete_at = "" if branch.existed else merged_tip
        await self._worktrees.remove(agent, self.origin(branch), branch.worktree, branch.name, delete_at)

    async def _work(self, agent: Agent, branch: Branch) -> Repository:
        await self.open(agent, branch)
        return await Repository.at(self._git, agent, self.path(branch))


async def _with_uncommitted(work: Repository, head: str, name: str) -> str:
    """A commit of the files as they are. What is staged stays as it was."""
    staged = await work.run("write-tree")
    try:
        await work.run("add", "--all")
        tree = await work.run("write-tree")
    finally:
        await work.run("read-tree", "--reset", staged)
    return await _commit(work, tree, f"Finish {name}", head)


async def _commit(repository: Repository, tree: str, subject: str, *parents: str) -> str:
    if (await repository.attempt("var", "GIT_COMMITTER_IDENT")).exit_code:
        repository = replace(repository, options=(*repository.options, *_ANONYMOUS))
    return await repository.run(
        "commit-tree", *(word for each in parents for word in ("-p", each)), "-m", subject, tree
    )


def _counted(line: str) -> FileDiff:
    added, removed, path = line.split("\t", 2)
    return file_diff(added, removed, path)

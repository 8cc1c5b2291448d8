"""`/diff`."""

from hub.api import ClawError, Git, Hub, Invocation, fenced


async def diff(hub: Hub, call: Invocation) -> str:
    agent = call.chat.plan().agent
    git = Git(hub.workspace, hub.launcher)
    listing = await git.run(agent, "status", "--short", "--", ".", ":!.clawmini")
    if listing.exit_code:
        raise ClawError(f"git can't show changes in {agent.directory}: {listing.stderr.tail.strip()}")
    if not listing.stdout.size:
        return f"Nothing has changed in `{agent.directory}`."
    options = ("--no-color", "--no-ext-diff", "--no-textconv", "--", ".", ":!.clawmini")
    has_commits = not (await git.run(agent, "rev-parse", "--verify", "HEAD")).exit_code
    changes = (await git.run(agent, "diff", "HEAD" if has_commits else "--cached", *options)).stdout
    text = fenced(listing.stdout.text.rstrip()) + (f"\n{fenced(changes.text.rstrip(), 'diff')}" if changes.size else "")
    return text + ("\nThis is only the first MiB of the diff." if changes.size > len(changes.head) else "")

"""`clawmini-lite` against a running hub, and what a sub-agent costs."""

import os
import sys

from benchmarks.measure import BARE_PYTHON, command, figure, fill_log, medians, ratio, workspace
from tests.harness import until

# It stays running, so that its token lives. A sub-agent only answers.
AGENT = '[ "$CLAW_CHAT_ID" = default ] || exec echo hi; echo "$CLAW_API_URL $CLAW_API_TOKEN" > given; sleep 600'


def hold(hub):
    """Begin a turn that goes on. Gives a function that makes a `clawmini-lite` command for it."""
    given = hub.root / "given"
    given.unlink(missing_ok=True)
    hub.agent(AGENT)
    hub.post("hold on")
    url, token = until(lambda: given.exists() and given.read_text().split())
    hub.env |= {"CLAW_API_URL": url, "CLAW_API_TOKEN": token}
    return lambda *words: command(hub, hub.workspace.run / "bin/clawmini-lite", *words)


def main():
    with workspace() as hub, workspace() as full:
        lite = hold(hub.start())
        bare = command(hub, *BARE_PYTHON)
        exported = hub.cli("export-lite").stdout.strip()
        own, copy, base = medians(
            lite("log", "hi"), command(hub, sys.executable, exported, "log", "hi"), bare, rounds=45
        )
        ratio("clawmini-lite log", own, base, 1.2)
        ratio("clawmini-lite log, exported", copy, base, 1.2)
        ratio("clawmini-lite --help", *medians(lite("--help"), bare))
        ratio("clawmini-lite subagents spawn, of an echo", *medians(lite("subagents", "spawn", "hi"), bare))
        (hub.root / "file").write_bytes(os.urandom(20_000_000))
        figure("clawmini-lite reply with 20 MB", medians(lite("reply", "-f", "file"), rounds=9)[0] * 1000, "ms")
        fill_log(full, 1_000_000)
        long_history = hold(full.start())("history")
        ratio("clawmini-lite history with 1,000,000 records", *medians(long_history, lite("history")), 1.2)


if __name__ == "__main__":
    main()

"""A shell agent whose runs last until the test lets them go."""

from tests.harness import until

GATED = """
echo "$CLAW_CLI_MESSAGE" >> ran; echo $$ > "pid-$CLAW_CHAT_ID"
case "$CLAW_CLI_MESSAGE" in slow*) while [ ! -e open ]; do sleep 0.05; done;; esac
printf %s "$CLAW_CLI_MESSAGE"
"""


def ran(hub):
    path = hub.root / "ran"
    return path.read_text().splitlines() if path.exists() else []


def start_slow(hub, text="slow", chat="default", **options):
    """The message's id and the agent's pid, once it runs."""
    pid = hub.root / f"pid-{chat}"
    pid.unlink(missing_ok=True)
    message = hub.post(text, chat=chat, **options)
    return message, int(until(lambda: pid.exists() and pid.read_text()))


def release(hub):
    (hub.root / "open").touch()

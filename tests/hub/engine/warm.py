import json
import sys
from pathlib import Path

from tests.harness import until


def make_warm(hub, **settings):
    program = [sys.executable, "-I", "-S", str(Path(__file__).with_name("stand_in.py"))]
    hub.configure(defaultAgent={"driver": "claude", "program": program} | settings)
    return hub


def prompts(hub, at_least=1, folder="."):
    path = hub.root / folder / "prompts.jsonl"
    until(lambda: path.exists() and path.read_text().count("\n") >= at_least)
    return [json.loads(line) for line in path.read_text().splitlines()]

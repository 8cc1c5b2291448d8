"""Decides the model's answer from markers in the user's current turn.

    (none), [[say]]       HELLO, then "seen=" and every MSG-x token that the user ever wrote, which proves a resume
    [[say: TEXT]]         that text
    [[run: COMMAND]]      a call of whichever shell tool is offered
    [[escalate: COMMAND]] the same, but Codex is told to ask for approval to leave its sandbox
    [[loop: COMMAND]]     the same call again and again, LOOPS times at most
    [[call: NAME JSON]]   a call of the tool whose name ends in NAME; if none is offered, it is called all the same.
                          NAME may be NAMESPACE/NAME
    [[slow]]              text, dripped over a minute
    [[429]], [[401]]      that status, on every attempt. [[429: SECONDS]] asks for a longer wait than one second
    [[quota]]             a 429 that says when a subscription's allowance comes back

Markers that touch are steps, taken one after another. The last such run in the turn counts. After the last call, the
answer is "Tool said: " and what it returned.
"""

import json
import re
from dataclasses import dataclass

HELLO = "Hello from the scripted model."
LOOPS = 8
STEP = r"\[\[(say|run|escalate|loop|call|slow|429|401|quota):? ?((?:(?!\]\]).)*)\]\]"
SHELLS = ("Bash", "bash", "exec_command", "shell_command", "run_shell_command")


@dataclass(frozen=True)
class Say:
    text: str
    slowly: bool = False


@dataclass(frozen=True)
class Call:
    name: str
    arguments: dict | str  # text, for a free-form tool such as Codex's apply_patch
    namespace: str | None = None


@dataclass(frozen=True)
class Refuse:
    why: str  # 401, 429 or quota
    retry_after: str = "1"


def call(tool, arguments):
    """The marker that calls a tool."""
    return f"[[call: {tool} {json.dumps(arguments).replace(']]', '] ]')}]]"


def decide(request):
    if request.body.get("generationConfig", {}).get("responseMimeType") == "application/json":
        # Gemini CLI's side questions: which model to route to, and who speaks next.
        choices = {"complexity_score": 1, "model_choice": "flash", "next_speaker": "user"}
        return Say(json.dumps(choices | {"reasoning": "-", "complexity_reasoning": "-"}))
    steps, results = _current_turn(request.conversation)
    if steps[-1][0] == "loop":
        steps += steps[-1:] * (LOOPS - 1)
    if len(results) >= len(steps):
        return Say("Tool said: " + " ".join(results[-1].split()[:200]))
    verb, argument = steps[len(results)]
    if verb in ("401", "429", "quota"):
        return Refuse(verb, argument or "1")
    if verb == "call":
        suffix, _, arguments = argument.partition(" ")
        return _named(request.tools, suffix, json.loads(arguments or "{}"))
    if verb in ("run", "escalate", "loop"):
        return _shell(request.tools, argument, escalate=verb == "escalate")
    seen = (token for kind, text in request.conversation if kind == "user" for token in re.findall(r"MSG-\w+", text))
    greeting = f"{HELLO} seen={','.join(dict.fromkeys(seen))}"
    # A request with no tools is a CLI's side question, such as for a title. Nobody could interrupt that.
    return Say(argument or greeting, slowly=verb == "slow" and bool(request.tools))


def _current_turn(conversation):
    start = max((i + 1 for i, (kind, _) in enumerate(conversation) if kind == "assistant"), default=0)
    steps, results = [("say", "")], []
    for kind, text in conversation[start:]:
        if kind == "user" and (runs := list(re.finditer(f"(?:{STEP})+", text, re.S))):
            steps, results = re.findall(STEP, runs[-1][0], re.S), []
        elif kind == "result":
            results.append(text)
    return steps, results


def _named(tools, suffix, arguments):
    namespace, _, suffix = suffix.rpartition("/")
    name = suffix if suffix in tools else next((name for name in tools if name.endswith(suffix)), suffix)
    return Call(name, arguments, namespace or tools.get(name))


def _shell(tools, command, escalate):
    name = next((name for name in SHELLS if name in tools), None)
    leave = {"sandbox_permissions": "require_escalated", "justification": "Scripted request"} if escalate else {}
    if name == "exec_command":
        return Call(name, {"cmd": command} | leave, tools[name])
    if name:
        return Call(name, {"command": command}, tools[name])
    if "exec" in tools:  # Codex's newer models get only a JavaScript tool
        program = f"text((await tools.exec_command({json.dumps({'cmd': command} | leave)})).output)"
        return Call("exec", program, tools["exec"])
    return Say("No shell was offered.")

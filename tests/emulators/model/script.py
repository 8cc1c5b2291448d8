"""Decides the model's response from markers in the user's current turn.

Markers that touch are a script, and the last script in the turn counts. Each of these is one step, and so one response:

    (none), [[say]]       HELLO, then "seen=" and every MSG-x token that the user ever wrote, which proves a resume
    [[say: TEXT]]         that text
    [[nothing]]           a response with no text and no call
    [[run: COMMAND]]      a call of whichever shell tool is offered
    [[escalate: COMMAND]] the same, but Codex is told to ask for approval to leave its sandbox
    [[loop: COMMAND]]     the same call again and again, LOOPS times at most
    [[call: NAME JSON]]   a call of the tool whose name ends in NAME; if none is offered, it is called all the same.
                          NAME may be NAMESPACE/NAME
    [[slow]]              text, dripped over a minute
    [[cut: TEXT]]         that text, stopped by the limit on output tokens
    [[429]], [[401]]      that status, on every attempt. [[429: SECONDS]] asks for a longer wait than one second
    [[400: MESSAGE]]      that status, with that message
    [[quota]]             a 429 that says when a subscription's allowance comes back

These change the step that follows them:

    [[text: TEXT]]        a block of text that comes first, and may be repeated. Without one, a call comes with
                          NARRATION; after a bare [[text]] it comes alone
    [[think: TEXT]]       the reasoning, in the API's own form. Without it, that is THOUGHT
    [[and]]               between two calls: both are in one response
    [[drop: TEXT]]        the first attempt streams that text, and then the connection breaks. If it is repeated,
                          the earlier blocks are finished

If the script ends in a call, the answer is "Tool said: " and what the call returned. A turn of many steps:

    [[text: It is 42.]][[run: make]][[and]][[run: ls]][[text: Saving.]][[run: git commit]][[say: Noted.]]
"""

import itertools
import json
import re
from dataclasses import dataclass, field

HELLO = "Hello from the scripted model."
NARRATION = "One moment."
THOUGHT = "Weighing it up in private."
LOOPS = 8
CALLS = ("run", "escalate", "loop", "call")
REFUSALS = ("400", "401", "429", "quota")
VERBS = (*CALLS, *REFUSALS, "say", "nothing", "slow", "cut", "text", "think", "and", "drop")
MARKER = rf"\[\[({'|'.join(VERBS)})\b:? ?((?:(?!\]\]).)*)\]\]"
SHELLS = ("Bash", "bash", "exec_command", "shell_command", "run_shell_command")


@dataclass(frozen=True)
class Call:
    name: str
    arguments: dict | str  # text, for a free-form tool such as Codex's apply_patch
    namespace: str | None = None


@dataclass(frozen=True)
class Response:
    texts: tuple[str, ...] = ()
    calls: tuple[Call, ...] = ()
    thought: str = ""
    slowly: bool = False  # ticks come before the last text
    cut: bool = False  # by the limit on output tokens
    dropped: tuple[str, ...] = ()  # what its first attempt says before the connection breaks


@dataclass(frozen=True)
class Refusal:
    why: str  # one of REFUSALS
    detail: str = ""  # the seconds to wait, or the message of a 400


@dataclass
class Step:
    actions: list[tuple[str, str]] = field(default_factory=list)  # (verb, argument)
    texts: list[str] = field(default_factory=list)
    thought: str = THOUGHT
    dropped: tuple[str, ...] = ()


def call(tool, arguments):
    """The marker that calls a tool."""
    return f"[[call: {tool} {json.dumps(arguments).replace(']]', '] ]')}]]"


def decide(request, default_script):
    if request.body.get("generationConfig", {}).get("responseMimeType") == "application/json":
        # Gemini CLI's side questions: which model to route to, and who speaks next.
        choices = {"complexity_score": 1, "model_choice": "flash", "next_speaker": "user"}
        return Response((json.dumps(choices | {"reasoning": "-", "complexity_reasoning": "-"}),))
    script, results = _current_turn(request.conversation)
    unspent = len(results)
    for step in _steps(script or default_script):
        if unspent < len(step.actions):
            return _respond(step, request)
        unspent -= len(step.actions)
    return Response(("Tool said: " + " ".join(results[-1].split()[:200]),), thought=THOUGHT)


def _current_turn(conversation):
    """Its script, and the results of its calls so far. A response that calls nothing ends a turn."""
    script = ""
    results = []
    for by_model, group in itertools.groupby(conversation, lambda entry: entry[0] in ("assistant", "call")):
        entries = list(group)
        if by_model and all(kind == "assistant" for kind, _ in entries):
            script = ""
            results = []
        for kind, text in entries:
            if kind == "result":
                results.append(text)
            elif kind == "user":
                for found in re.finditer(f"(?:{MARKER})+", text, re.S):
                    script = found[0]
                    results = []
    return script, results


def _steps(script):
    steps = []
    upcoming = Step()
    for verb, argument in re.findall(MARKER, script, re.S):
        if verb == "text":
            upcoming.texts.append(argument)
        elif verb == "think":
            upcoming.thought = argument
        elif verb == "drop":
            upcoming.dropped += (argument,)
        elif verb == "and":
            upcoming = steps.pop()
        else:
            upcoming.actions.append((verb, argument))
            steps += [upcoming] * (LOOPS if verb == "loop" else 1)
            upcoming = Step()
    assert upcoming == Step(), f"{script} ends before its last step"
    return steps


def _respond(step, request):
    verb, argument = step.actions[0]
    if verb in REFUSALS:
        return Refusal(verb, argument)
    texts = step.texts
    calls = ()
    if verb in CALLS:
        calls = tuple(_call(request.tools, *action) for action in step.actions)
        texts = texts or [NARRATION]
        if None in calls:
            return Response(("No shell was offered.",))
    elif verb != "nothing":
        texts = [*texts, argument or _greeting(request)]
    return Response(
        texts=tuple(filter(None, texts)),
        calls=calls,
        thought=step.thought,
        # A request with no tools is a CLI's side question, such as for a title. Nobody could interrupt that.
        slowly=verb == "slow" and bool(request.tools),
        cut=verb == "cut",
        dropped=step.dropped,
    )


def _greeting(request):
    seen = (token for kind, text in request.conversation if kind == "user" for token in re.findall(r"MSG-\w+", text))
    return f"{HELLO} seen={','.join(dict.fromkeys(seen))}"


def _call(tools, verb, argument):
    if verb != "call":
        return shell_call(tools, argument, escalate=verb == "escalate")
    wanted, _, arguments = argument.partition(" ")
    namespace, _, suffix = wanted.rpartition("/")
    name = suffix if suffix in tools else next((name for name in tools if name.endswith(suffix)), suffix)
    return Call(name, json.loads(arguments or "{}"), namespace or tools.get(name))


def shell_call(tools, command, escalate):
    name = next((name for name in SHELLS if name in tools), None)
    leave = {"sandbox_permissions": "require_escalated", "justification": "Scripted request"} if escalate else {}
    if name == "exec_command":
        return Call(name, {"cmd": command} | leave, tools[name])
    if name:
        return Call(name, {"command": command}, tools[name])
    if "exec" in tools:  # Codex's newer models get only a JavaScript tool
        program = f"text((await tools.exec_command({json.dumps({'cmd': command} | leave)})).output)"
        return Call("exec", program, tools["exec"])
    return None

"""The model of the run with warm agents. A line such as `m12 steps` is a task, and its kind names the steps below.

It does as it is told: a task that it is given afresh is done afresh, and it checks what was done only if the prompt
says to. So it hides no repeat. Each passage holds a token such as `ok-p7.`, and each command one such as `c8`.
"""

import itertools
import re
import time
from dataclasses import dataclass

from tests.emulators.model import THOUGHT, ModelServer
from tests.emulators.model.script import Call, Refusal, Response, shell_call

# Before the closing text. `note` is a command that only leaves its trace.
STEPS = {
    "plain": [],
    "tool": ["note"],
    "steps": ["note", "note", "note"],
    "slow": ["note", "wait", "note"],
    "approve": ["outside", "note"],
    "deny": ["outside"],
    "host": ["fetch"],
    "refuse": ["fetch"],
    "question": ["ask"],
    "background": ["background"],
    "litter": ["litter"],
    "park": ["note", "quota", "note"],
    "failover": ["note", "quota", "note"],
}
OWNERS_LINE = re.compile(r"^(?:(m\d+) ([a-z]+)|a\d+ coffee|yes)$", re.MULTILINE)
NEWS = ("<task-notification>", "[Your background command")
CHECK_FIRST = "repeat none of it"
LONG_WAIT = 50
SHORT_WAIT = {"responses": 3, "anthropic": 7}  # seconds until a quota returns. Claude Code sits out less by itself


@dataclass
class Passage:
    name: str
    chat: str
    task: str  # empty if it answers none
    place: int  # in the chat's timeline, when it was written
    returned_at: float = 0  # when the CLI came back with the result of the tool that followed it
    dropped: bool = False  # the CLI went on with the turn without it, as Codex does when it is steered in mid-response


@dataclass
class Command:
    name: str
    chat: str
    task: str
    written_at: float


class TaskModel(ModelServer):
    def __init__(self):
        super().__init__()
        self.place_in = None  # gives the length of a chat's timeline
        self.clock_ahead = 0  # the hub's, in seconds
        self.passages = {}
        self.commands = {}
        self.heard = set()  # the tasks that it was shown
        self.typed_answers = set()  # those that came as the result of a question
        self.waiting_in = set()  # the tasks whose slow command it has called
        self.refused = set()  # the tasks that have met the end of a quota
        self.asked_at = 0
        self._latest = {}  # chat -> the passages of its last response
        self._numbers = itertools.count(1)

    def respond(self, request):
        self.requests.clear()  # thousands of whole conversations would fill the memory
        chat = re.search(r"/code/(\w+)", request.text)
        if not (chat and request.tools and self.place_in):
            return super().respond(request)
        self.asked_at = time.monotonic()
        turn = _current_turn(request.conversation)
        self._note_what_came(turn)
        self._note_dropped(self._latest.pop(chat[1], ()), turn, request.conversation)
        task, kind, prompt, done = _latest_task(turn)
        steps = STEPS.get(kind, [])
        if "quota" in steps[done : done + 1] and not (
            task in self.refused and CHECK_FIRST in prompt
        ):  # until it runs anew
            self.refused.add(task)
            wait = SHORT_WAIT[request.api] if kind == "park" else LONG_WAIT
            self.resets_at = int(time.time() + self.clock_ahead) + wait
            # With a key in place of a subscription, Claude Code goes only by Retry-After.
            return Refusal("429", str(wait)) if request.api == "anthropic" else Refusal("quota")
        steps = [step for step in steps if step != "quota"]
        if done >= len(steps):
            texts = [self._passage(chat[1], task, "That is all done, and nothing is left to say about it.")]
            return Response(tuple(texts), thought=THOUGHT)
        texts = [self._passage(chat[1], task, "One moment.") for _ in range(1 + done % 2)]
        call = self._call(request, chat[1], task, steps[done], done, CHECK_FIRST in prompt)
        return Response(tuple(texts), (call,), THOUGHT)

    def _note_what_came(self, turn):
        said = []
        for kind, text in turn:
            if kind == "assistant":
                said += re.findall(r"ok-(p\d+)\.", text)
                continue
            self.heard.update(task for task, _ in OWNERS_LINE.findall(text))
            if kind == "result":
                self.typed_answers.update(re.findall(r"(a\d+) coffee", text.partition("<system-reminder>")[0]))
        if turn and turn[-1][0] == "result":
            for passage in (self.passages[name] for name in said):
                passage.returned_at = passage.returned_at or time.monotonic()

    def _note_dropped(self, passages, turn, conversation):
        """A response that lost its call with its later passages looks like the end of a turn, but for its first."""
        tasks = [task for task, _ in OWNERS_LINE.findall("\n".join(text for _, text in turn))]
        kept = "\n".join(text for kind, text in conversation if kind == "assistant")
        for passage in passages:
            goes_on = passage.task in tasks or f"ok-{passages[0].name}." in kept
            passage.dropped = bool(passage.task) and goes_on and f"ok-{passage.name}." not in kept

    def _passage(self, chat, task, words):
        name = f"p{next(self._numbers)}"
        self.passages[name] = Passage(name, chat, task, self.place_in(chat))
        self._latest.setdefault(chat, []).append(self.passages[name])
        return f"ok-{name}. {words}"

    def _call(self, request, chat, task, step, number, checks_first):
        is_claude = request.api == "anthropic"
        if step == "ask":
            options = [{"label": label, "description": ""} for label in ("Tea", "Soup")]
            asked = {"question": f"Which for {task}?", "header": "Order", "options": options}
            if is_claude:
                return Call("AskUserQuestion", {"questions": [asked | {"multiSelect": False}]})
            return Call("request_user_input", {"questions": [asked | {"id": "order"}]})
        name = f"c{next(self._numbers)}"
        self.commands[name] = Command(name, chat, task, time.monotonic())
        label = f"b{task[1:]}" if step == "background" else f"{task}-{number}"
        command = f"sh step.sh {step} {label} {name} {'check' if checks_first else 'afresh'}"
        if step == "wait":
            self.waiting_in.add(task)
        if step == "outside":
            command = f"clawmini-lite outside '{command}'"
        if step == "background" and is_claude:
            return Call("Bash", {"command": command, "run_in_background": True})
        if step == "background":
            return Call("exec_command", {"cmd": command, "yield_time_ms": 250})
        return shell_call(request.tools, command, escalate=chat.startswith("ask"))


def _current_turn(conversation):
    """What follows the last response that called nothing, less the earlier conversation that a prompt may quote."""
    turn = []
    for by_model, group in itertools.groupby(conversation, lambda entry: entry[0] in ("assistant", "call")):
        entries = list(group)
        if by_model and all(kind == "assistant" for kind, _ in entries):
            turn = []
        else:
            turn += [(kind, re.sub(r"(?s)<earlier>.*</earlier>", "", text)) for kind, text in entries]
    return turn


def _latest_task(turn):
    """Its name and kind, the text that it came in, and the number of calls since. Whatever is said later ends it."""
    task = kind = prompt = ""
    done = 0
    for author, text in turn:
        done += author == "result"
        if author not in ("user", "result"):
            continue
        if lines := OWNERS_LINE.findall(text):
            task, kind = lines[-1]
            prompt = text
            done = 0
        elif author == "user" and done and any(sign in text for sign in NEWS):
            kind = ""
    return task, kind, prompt, done

"""The parts of the Agent Client Protocol's messages that the hub reads. Unknown fields and kinds are allowed."""

import json
from typing import Any

from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

from hub.workspace.files import Json

_LABELS = {"execute": "Shell", "other": "Tool"}


class _Value(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, frozen=True, allow_inf_nan=False, defer_build=True)


class Diff(_Value):
    path: str
    old_text: str | None = None
    new_text: str


class Location(_Value):
    path: str


class ToolCall(_Value):
    tool_call_id: str
    name: str = ""
    title: str = ""
    kind: str = "other"
    status: str = "pending"
    content: list[Json] = []
    locations: list[Location] = []
    raw_input: Any = None
    meta: Json = Field(default={}, alias="_meta")

    @property
    def has_ended(self) -> bool:
        return self.status in ("completed", "failed")

    @property
    def label(self) -> str:
        return _LABELS.get(self.kind, self.kind.title())

    @property
    def arguments(self) -> Json:
        return self.raw_input if isinstance(self.raw_input, dict) else {}

    @property
    def command(self) -> str:
        """Its title, if it names no command."""
        command = self.arguments.get("command") or self.title
        return command if isinstance(command, str) else json.dumps(command, ensure_ascii=False)

    @property
    def diffs(self) -> list[Diff]:
        return [Diff.model_validate(item) for item in self.content if item.get("type") == "diff"]

    @property
    def texts(self) -> list[str]:
        texts = []
        for item in self.content:
            match item:
                case {"type": "content", "content": {"type": "text", "text": str(text)}}:
                    texts.append(text)
        return texts

    @property
    def paths(self) -> list[str]:
        found: list[object] = [location.path for location in self.locations]
        found += [diff.path for diff in self.diffs]
        found += [self.arguments.get(key) for key in ("path", "filePath", "file_path")]
        return list(dict.fromkeys(path for path in found if path and isinstance(path, str)))


class PermissionOption(_Value):
    option_id: str
    kind: str


class PermissionRequest(_Value):
    tool_call: Json  # an update of the call
    options: list[PermissionOption]


class Tokens(_Value):
    input_tokens: int = 0
    output_tokens: int = 0


class Cost(_Value):
    amount: float  # of the session so far
    currency: str


class UsageUpdate(_Value):
    used: int | None = None  # tokens of the context
    size: int | None = None
    cost: Cost | None = None


class Command(_Value):
    name: str
    description: str | None = None

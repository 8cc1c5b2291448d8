"""Reads a request to any of the four model APIs into one shape."""

import json
import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Request:
    api: str  # anthropic, responses, chat or gemini
    model: str
    body: dict

    @property
    def text(self):
        """Everything that the model was shown."""
        return json.dumps(self.body, ensure_ascii=False)

    @property
    def has_picture(self):
        return bool(re.search(r'"data:image/|"(media_type|mimeType)": "image/', self.text))

    @property
    def conversation(self):
        """(kind, text) pairs. The kinds are user, assistant, call and result."""
        if self.api == "gemini":
            return [_gemini_part(m, part) for m in self.body.get("contents", []) for part in m.get("parts", [])]
        return [pair for m in self.body.get("messages") or self.body.get("input") or [] for pair in _message(m)]

    @property
    def tools(self):
        """Each offered tool's name, and its namespace if it has one."""
        offered = [tool for holder in (self.body, *self.body.get("input", [])) for tool in holder.get("tools") or []]
        return {
            function.get("name") or function.get("type"): tool["name"] if tool.get("type") == "namespace" else None
            for tool in offered
            for function in tool.get("functionDeclarations") or tool.get("tools") or [tool.get("function") or tool]
        }


def _text(content):
    if isinstance(content, list):
        return "\n".join(map(_text, content))
    if isinstance(content, dict):
        return content.get("text") or _text(content.get("content"))
    return content or ""


def _gemini_part(message, part):
    if "functionResponse" in part:
        return "result", json.dumps(part["functionResponse"].get("response"))
    if "functionCall" in part:
        return "call", ""
    return "assistant" if message.get("role") == "model" else "user", part.get("text", "")


def _message(message):
    kind, role, content = message.get("type", ""), message.get("role"), message.get("content")
    if kind.endswith("_output") or role == "tool":
        yield "result", _text(message.get("output") or content)
    elif kind.endswith("_call") or message.get("tool_calls"):
        yield "call", ""
    elif role in ("user", "assistant"):
        for block in content if isinstance(content, list) else [content]:
            block_type = block.get("type") if isinstance(block, dict) else None
            yield {"tool_result": "result", "tool_use": "call"}.get(block_type, role), _text(block)

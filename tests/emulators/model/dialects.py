"""Writes an answer as each API does. Each function returns the whole response, and the events that stream it."""

import json
import re
import time
import uuid

from tests.emulators.model.script import Call

INPUT_TOKENS, OUTPUT_TOKENS = 100, 20
TICK = "tick "


def _id(prefix):
    return prefix + uuid.uuid4().hex[:16]


def _pieces(answer):
    """Cut between words only, so that a recording never holds half a path."""
    words = re.findall(r"\s*\S+", answer.text)
    half = len(words) // 2
    return [TICK] * 120 * answer.slowly + list(filter(None, ("".join(words[:half]), "".join(words[half:]))))


def anthropic(answer, model):
    if isinstance(answer, Call):
        block = {"type": "tool_use", "id": _id("toolu_"), "name": answer.name, "input": answer.arguments}
        deltas = [{"type": "input_json_delta", "partial_json": json.dumps(answer.arguments)}]
        empty, stop = {"input": {}}, "tool_use"
    else:
        block = {"type": "text", "text": answer.text}
        deltas = [{"type": "text_delta", "text": piece} for piece in _pieces(answer)]
        empty, stop = {"text": ""}, "end_turn"
    usage = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS}
    head = {"id": _id("msg_"), "type": "message", "role": "assistant", "model": model}
    ending = {"stop_reason": stop, "stop_sequence": None}
    return head | ending | {"content": [block], "usage": usage}, [
        {"type": "message_start", "message": head | {"content": [], "usage": usage | {"output_tokens": 1}}},
        {"type": "content_block_start", "index": 0, "content_block": block | empty},
        *({"type": "content_block_delta", "index": 0, "delta": delta} for delta in deltas),
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": ending, "usage": {"output_tokens": OUTPUT_TOKENS}},
        {"type": "message_stop"},
    ]


def responses(answer, model):
    item, pieces = {"id": _id("item_"), "status": "completed"}, []
    if isinstance(answer, Call):
        item |= {"call_id": _id("call_"), "name": answer.name}
        item |= {"namespace": answer.namespace} if answer.namespace else {}
        if isinstance(answer.arguments, str):
            item |= {"type": "custom_tool_call", "input": answer.arguments}
        else:
            item |= {"type": "function_call", "arguments": json.dumps(answer.arguments)}
        empty = {"arguments": ""}
    else:
        content = [{"type": "output_text", "text": answer.text, "annotations": []}]
        item |= {"type": "message", "role": "assistant", "content": content}
        empty, pieces = {"content": []}, _pieces(answer)
    usage = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS, "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS}
    usage |= {"input_tokens_details": {"cached_tokens": 0}, "output_tokens_details": {"reasoning_tokens": 0}}
    head = {"id": _id("resp_"), "object": "response", "created_at": int(time.time()), "model": model}
    whole = head | {"status": "completed", "output": [item], "usage": usage}
    place = {"item_id": item["id"], "output_index": 0, "content_index": 0}
    return whole, [
        {"type": "response.created", "response": head | {"status": "in_progress", "output": []}},
        {"type": "response.output_item.added", "output_index": 0, "item": item | empty | {"status": "in_progress"}},
        *({"type": "response.output_text.delta", "delta": piece} | place for piece in pieces),
        {"type": "response.output_item.done", "output_index": 0, "item": item},
        {"type": "response.completed", "response": whole},
    ]


def chat(answer, model):
    if isinstance(answer, Call):
        function = {"name": answer.name, "arguments": json.dumps(answer.arguments)}
        calls = [{"index": 0, "id": _id("call_"), "type": "function", "function": function}]
        message, finish = {"role": "assistant", "content": None, "tool_calls": calls}, "tool_calls"
        deltas = [message]
    else:
        message, finish = {"role": "assistant", "content": answer.text}, "stop"
        deltas = [message | {"content": piece} for piece in _pieces(answer)]
    total = INPUT_TOKENS + OUTPUT_TOKENS
    usage = {"usage": {"prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS, "total_tokens": total}}
    head = {"id": _id("chatcmpl-"), "object": "chat.completion", "created": int(time.time()), "model": model}
    chunk = head | {"object": "chat.completion.chunk"}
    return head | usage | {"choices": [{"index": 0, "message": message, "finish_reason": finish}]}, [
        *(chunk | {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]} for delta in deltas),
        chunk | usage | {"choices": [{"index": 0, "delta": {}, "finish_reason": finish}]},
        "[DONE]",
    ]


def gemini(answer, model):
    def response(part, **ending):
        candidate = {"index": 0, "content": {"role": "model", "parts": [part]}} | ending
        return {"candidates": [candidate], "modelVersion": model}

    def last(part):
        counts = {"promptTokenCount": INPUT_TOKENS, "candidatesTokenCount": OUTPUT_TOKENS}
        counts["totalTokenCount"] = INPUT_TOKENS + OUTPUT_TOKENS
        return response(part, finishReason="STOP") | {"usageMetadata": counts}

    if isinstance(answer, Call):
        whole = last({"functionCall": {"name": answer.name, "args": answer.arguments}})
        return whole, [whole]
    return last({"text": answer.text}), [*(response({"text": piece}) for piece in _pieces(answer)), last({"text": ""})]

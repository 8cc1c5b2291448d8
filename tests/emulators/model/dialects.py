"""Writes a response as each API does. Each function returns the whole response, and the events that stream it."""

import base64
import itertools
import json
import re
import time
import uuid

INPUT_TOKENS = 100
OUTPUT_TOKENS = 20
TOTAL_TOKENS = INPUT_TOKENS + OUTPUT_TOKENS
TICK = "tick "
TICKS = 120
SIGNATURE = base64.b64encode(b"scripted").decode()


def _id(prefix):
    return prefix + uuid.uuid4().hex[:16]


def _pieces(text):
    """Cut in mid-word and inside tags, as tokens are, but not in a path: a recording has to find those whole."""
    cuts = {1, len(text) // 2, *(tag.end() for tag in re.finditer(r"</?\w\w", text))}
    for path in re.finditer(r"(?<!<)/\S+|\S*clawmini\S*|http\S+", text):
        cuts -= set(range(path.start() + 1, path.end()))
    edges = [0, *sorted(cut for cut in cuts if 0 < cut < len(text)), len(text)]
    return [text[start:end] for start, end in itertools.pairwise(edges)]


def _text_blocks(response):
    """The pieces of each block of text."""
    blocks = [_pieces(text) for text in response.texts]
    if response.slowly:
        blocks[-1] = [TICK] * TICKS + blocks[-1]
    return blocks


def _running_text(response):
    """The pieces of all the text, for an API that has no blocks."""
    return [piece for block in _text_blocks(response) for piece in ("\n\n", *block)][1:]


def anthropic(response, model):
    blocks = []  # (whole, as it starts, deltas)
    if response.thought:
        block = {"type": "thinking", "thinking": response.thought, "signature": SIGNATURE}
        deltas = [{"type": "thinking_delta", "thinking": response.thought}]
        deltas.append({"type": "signature_delta", "signature": SIGNATURE})
        blocks.append((block, block | {"thinking": "", "signature": ""}, deltas))
    for pieces in _text_blocks(response):
        block = {"type": "text", "text": "".join(pieces)}
        blocks.append((block, block | {"text": ""}, [{"type": "text_delta", "text": piece} for piece in pieces]))
    for call in response.calls:
        block = {"type": "tool_use", "id": _id("toolu_"), "name": call.name, "input": call.arguments}
        deltas = [{"type": "input_json_delta", "partial_json": piece} for piece in _pieces(json.dumps(call.arguments))]
        blocks.append((block, block | {"input": {}}, deltas))
    ending = {"stop_reason": _ending(response, "end_turn", "tool_use", "max_tokens"), "stop_sequence": None}
    usage = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS}
    head = {"id": _id("msg_"), "type": "message", "role": "assistant", "model": model}
    events = [{"type": "message_start", "message": head | {"content": [], "usage": usage | {"output_tokens": 1}}}]
    for index, (_, start, deltas) in enumerate(blocks):
        events.append({"type": "content_block_start", "index": index, "content_block": start})
        events.append({"type": "ping"})
        events += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas]
        events.append({"type": "content_block_stop", "index": index})
    events.append({"type": "message_delta", "delta": ending, "usage": {"output_tokens": OUTPUT_TOKENS}})
    events.append({"type": "message_stop"})
    return head | ending | {"content": [block for block, _, _ in blocks], "usage": usage}, events


def _ending(response, finished, calling, cut):
    if response.cut:
        return cut
    return calling if response.calls else finished


def responses(response, model):
    items = []  # (whole, as it starts, the events in between)
    if response.thought:
        part = {"type": "summary_text", "text": response.thought}
        item = {"id": _id("rs_"), "type": "reasoning", "summary": [part], "encrypted_content": SIGNATURE}
        added = {"type": "response.reasoning_summary_part.added", "summary_index": 0, "part": part | {"text": ""}}
        delta = {"type": "response.reasoning_summary_text.delta", "summary_index": 0, "delta": response.thought}
        items.append((item, item | {"summary": []}, [added, delta]))
    for number, pieces in enumerate(_text_blocks(response), 1):
        is_final = number == len(response.texts) and not response.calls
        item = {"id": _id("msg_"), "type": "message", "role": "assistant", "status": "completed"}
        item["phase"] = "final_answer" if is_final else "commentary"
        item["content"] = [{"type": "output_text", "text": "".join(pieces), "annotations": []}]
        deltas = [{"type": "response.output_text.delta", "content_index": 0, "delta": piece} for piece in pieces]
        items.append((item, item | {"content": [], "status": "in_progress"}, deltas))
    items += map(_responses_call, response.calls)
    usage = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS, "total_tokens": TOTAL_TOKENS}
    usage |= {"input_tokens_details": {"cached_tokens": 0}, "output_tokens_details": {"reasoning_tokens": 0}}
    head = {"id": _id("resp_"), "object": "response", "created_at": int(time.time()), "model": model}
    whole = head | {"status": "completed", "output": [item for item, _, _ in items], "usage": usage}
    if response.cut:
        whole |= {"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}}
    begun = head | {"status": "in_progress", "output": []}
    events = [{"type": f"response.{stage}", "response": begun} for stage in ("created", "in_progress")]
    for index, (item, start, between) in enumerate(items):
        events.append({"type": "response.output_item.added", "output_index": index, "item": start})
        events += [event | {"item_id": item["id"], "output_index": index} for event in between]
        events.append({"type": "response.output_item.done", "output_index": index, "item": item})
    events.append({"type": f"response.{whole['status']}", "response": whole})
    return whole, [event | {"sequence_number": number} for number, event in enumerate(events)]


def _responses_call(call):
    item = {"id": _id("fc_"), "status": "completed", "call_id": _id("call_"), "name": call.name}
    if call.namespace:
        item["namespace"] = call.namespace
    if isinstance(call.arguments, str):
        key = "input"
        item |= {"type": "custom_tool_call", key: call.arguments}
    else:
        key = "arguments"
        item |= {"type": "function_call", key: json.dumps(call.arguments)}
    deltas = [{"type": f"response.{item['type']}_{key}.delta", "delta": piece} for piece in _pieces(item[key])]
    return item, item | {key: "", "status": "in_progress"}, deltas


def chat(response, model):
    pieces = _running_text(response)
    message = {"role": "assistant", "content": "".join(pieces) or None}
    deltas = [{"role": "assistant", "content": ""}]
    if response.thought:
        message["reasoning_content"] = response.thought
        deltas.append({"content": None, "reasoning_content": response.thought})
    deltas += [{"content": piece} for piece in pieces]
    for index, call in enumerate(response.calls):
        function = {"name": call.name, "arguments": json.dumps(call.arguments)}
        whole = {"index": index, "id": _id("call_"), "type": "function", "function": function}
        message.setdefault("tool_calls", []).append(whole)
        deltas.append({"tool_calls": [whole | {"function": function | {"arguments": ""}}]})
        for piece in _pieces(function["arguments"]):
            deltas.append({"tool_calls": [{"index": index, "function": {"arguments": piece}}]})
    finish = _ending(response, "stop", "tool_calls", "length")
    usage = {"usage": {"prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS, "total_tokens": TOTAL_TOKENS}}
    head = {"id": _id("chatcmpl-"), "object": "chat.completion", "created": int(time.time()), "model": model}
    chunk = head | {"object": "chat.completion.chunk"}
    return head | usage | {"choices": [{"index": 0, "message": message, "finish_reason": finish}]}, [
        ": keep-alive",
        *(chunk | {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]} for delta in deltas),
        chunk | {"choices": [{"index": 0, "delta": {}, "finish_reason": finish}]},
        chunk | usage | {"choices": []},
        "data: [DONE]",
    ]


def gemini(response, model):
    def chunk(parts, **ending):
        candidate = {"index": 0, "content": {"role": "model", "parts": parts}} | ending
        return {"candidates": [candidate], "modelVersion": model}

    def last_chunk(parts):
        counts = {"promptTokenCount": INPUT_TOKENS, "candidatesTokenCount": OUTPUT_TOKENS}
        counts["totalTokenCount"] = TOTAL_TOKENS
        return chunk(parts, finishReason=_ending(response, "STOP", "STOP", "MAX_TOKENS")) | {"usageMetadata": counts}

    thoughts = [{"text": f"**Thinking**\n\n{response.thought}", "thought": True}] if response.thought else []
    pieces = _running_text(response)
    calls = [{"functionCall": {"name": call.name, "args": call.arguments}} for call in response.calls]
    closing = calls or [{"text": ""}]
    closing[0]["thoughtSignature"] = SIGNATURE  # of several calls, only the first has one
    events = [chunk([part]) for part in (*thoughts, *({"text": piece} for piece in pieces))]
    return last_chunk([*thoughts, {"text": "".join(pieces)}, *calls]), [*events, last_chunk(closing)]

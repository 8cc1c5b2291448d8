"""Speaks Claude Code's protocol, and reports the number that ends its prompt as the size of its context."""

import json
import sys

for line in sys.stdin:
    if (message := json.loads(line))["type"] != "user":
        reply = {"request_id": message["request_id"], "response": {"applied": {}}}
        print(json.dumps({"type": "control_response", "response": reply}), flush=True)
        continue
    last = message["message"]["content"].split()[-1]
    usage = {"input_tokens": int(last) if last.isdecimal() else 1, "output_tokens": 0}
    result = {"type": "result", "is_error": False, "result": "ok", "usage": usage, "total_cost_usd": 0}
    for event in (
        {"type": "system", "subtype": "init", "session_id": "one", "model": "m"},
        {"type": "assistant", "parent_tool_use_id": None, "message": {"model": "m", "content": [], "usage": usage}},
        result | {"subtype": "success", "modelUsage": {"m": {"contextWindow": 10_000}}},
    ):
        print(json.dumps(event), flush=True)

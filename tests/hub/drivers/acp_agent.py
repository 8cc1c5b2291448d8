"""An ACP agent that clawmini has never heard of, on the protocol's own library. It says back what it is sent.

A prompt that ends in a JSON object makes it ask permission for that tool call. `forgetful` makes it offer no resume.
After its answer to "later", and once a file `go` exists, it speaks and asks outside any prompt.
"""

import asyncio
import json
import os
import re
import sys
from pathlib import Path

from acp import RequestError, stdio_streams
from acp.connection import Connection

OPTIONS = [{"optionId": kind, "name": kind, "kind": kind} for kind in ("allow_always", "allow_once", "reject_once")]


class Agent:
    model = "small"

    async def handle(self, method, params, _):
        if method == "initialize":
            return {"protocolVersion": 1, "agentCapabilities": {"loadSession": "forgetful" not in sys.argv}}
        if method == "session/load":
            await self.say("An old reply.")
        if method in ("session/new", "session/load"):
            models = [{"group": "all", "name": "All", "options": [{"value": "small"}, {"value": "large"}]}]
            choice = {"id": "brain", "category": "model", "currentValue": self.model, "options": models}
            return {"sessionId": "one", "configOptions": [choice]}
        if method == "session/set_config_option":
            self.model = params["value"]
            return {}
        if method == "session/prompt":
            await self.say(await self.answer(re.sub(r"\[The owner's time: .*\]\n\n", "", params["prompt"][0]["text"])))
            is_garbled = params["prompt"][0]["text"].endswith("garble")
            return {"stopReason": [], "usage": "much"} if is_garbled else {"stopReason": "end_turn"}
        raise RequestError.method_not_found(method)

    async def answer(self, text):
        last = text.splitlines()[-1]
        if last == "crash":
            print("Out of cheese.", file=sys.stderr, flush=True)
            os._exit(3)
        if last == "later":
            self.work = asyncio.create_task(self.work_later())
        if last == "long":
            update = {"sessionUpdate": "agent_thought_chunk", "content": {"type": "text", "text": "é" * 5_000_000}}
            await self.connection.send_notification("session/update", {"sessionId": "one", "update": update})
        if last == "garble":
            return await self.garble()
        if last.startswith("fail "):
            raise RequestError(-32603, last.removeprefix("fail "))
        if last == "write":  # without asking
            try:
                Path("made").touch()
            except OSError as error:
                return error.strerror
        if last.startswith("{"):
            request = {"sessionId": "one", "toolCall": {"toolCallId": last} | json.loads(last), "options": OPTIONS}
            return (await self.connection.send_request("session/request_permission", request))["outcome"]["optionId"]
        return f"{self.model}: {text}"

    async def garble(self):
        """Sends what the protocol does not allow, and says which errors its requests got."""
        updates = [None, [], {"sessionUpdate": "from_the_future"}, {"availableCommands": [7, {"name": None}]}]
        updates += [{"sessionUpdate": "plan", "entries": [7]}, {"sessionUpdate": "usage_update", "cost": "high"}]
        updates += [{"sessionUpdate": "agent_message_chunk", "content": "text", "_meta": 7}]
        for fields in ({}, {"toolCallId": []}, {"toolCallId": "a", "title": 7}, {"toolCallId": "b", "content": [7]}):
            updates.append({"sessionUpdate": "tool_call"} | fields)
        lines = [{"method": "session/update", "params": {"sessionId": "one", "update": one}} for one in updates]
        lines += [
            [],
            {},
            {"id": None, "error": 7},
            {"id": []},
            {"id": 999},
            {"method": 7},
            {"method": "x", "params": 7},
        ]
        for line in lines:
            print(json.dumps(line), flush=True)
        edit = {"toolCallId": "c", "kind": "edit", "locations": [{"path": "a.txt"}], "content": [{"type": "diff"}]}
        requests = [("fs/read_text_file", {}), ("session/request_permission", {"toolCall": 7})]
        requests.append(("session/request_permission", {"sessionId": "one", "toolCall": edit, "options": OPTIONS}))
        errors = await asyncio.gather(*(self.connection.send_request(*one) for one in requests), return_exceptions=True)
        return " ".join(str(error.code) for error in errors)

    async def work_later(self):
        while not Path("go").exists():
            await asyncio.sleep(0.01)
        await self.say("The build failed.")
        await self.say(await self.answer(json.dumps({"kind": "execute", "title": "touch fixed"})))

    async def say(self, text):
        update = {"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": text}}
        await self.connection.send_notification("session/update", {"sessionId": "one", "update": update})

    async def serve(self):
        reader, writer = await stdio_streams()
        self.connection = Connection(self.handle, writer, reader)
        await self.connection.main_loop()


if __name__ == "__main__":
    asyncio.run(Agent().serve())

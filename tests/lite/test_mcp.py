import json

import pytest

from lite.clawmini_lite import COMMANDS


class Client:
    def __init__(self, process):
        self.process = process

    def send(self, method, key=None, **params):
        message = {"jsonrpc": "2.0", "method": method, "params": params} | ({} if key is None else {"id": key})
        self.process.stdin.write(json.dumps(message).encode() + b"\n")

    async def read(self):
        return json.loads(await self.process.stdout.readline())

    async def ask(self, method, **params):
        self.send(method, 0, **params)
        answer = await self.read()
        assert answer["id"] == 0
        return answer.get("result") or answer.get("error")

    async def call(self, tool, **arguments):
        result = await self.ask("tools/call", name=tool, arguments=arguments)
        return result["isError"], result["content"][0]["text"]


@pytest.fixture
async def mcp(lite):
    processes = []

    async def start(**env):
        processes.append(await lite.start("mcp", **env))
        return Client(processes[-1])

    yield start
    for process in processes:
        process.stdin.close()
        assert (await process.communicate(), process.returncode) == ((b"", b""), 0)


async def test_it_offers_every_command(mcp):
    client = await mcp()
    assert (await client.ask("initialize", protocolVersion="2025-06-18"))["protocolVersion"] == "2025-06-18"
    client.send("notifications/initialized")
    tools = {tool["name"]: tool["inputSchema"] for tool in (await client.ask("tools/list"))["tools"]}
    assert list(tools) == [name.replace(" ", "_") for name in COMMANDS]
    assert tools["memory_add"]["required"] == ["text"]
    assert tools["memory_add"]["properties"]["topics"]["items"] == {"type": "string"}


async def test_a_call_is_the_same_request_as_the_command(lite, mcp):
    client = await mcp()
    assert await client.call("jobs_add", name="tea", at="5m", cron=None) == (False, "Done.")
    assert lite.requests == [("/jobs/add", {"name": "tea", "at": "5m"})]
    lite.answer = {"output": "out", "note": "err", "exitCode": 3}
    assert await client.call("outside", command="make") == (True, "out\n\nerr\nExit code: 3")
    lite.answer = []
    assert await client.call("jobs_list") == (False, '{"items": []}')
    lite.answer, lite.status = {"error": "Too many."}, 429
    assert await client.call("log", text="x") == (True, "Too many.")


async def test_it_outlives_bad_messages(mcp):
    client = await mcp()
    for line in (b"{", b"[]", b"\xff"):
        client.process.stdin.write(line + b"\n")
        assert (await client.read())["error"]["code"] == -32700
    assert (await client.ask("resources/list"))["code"] == -32601
    assert (await client.ask("tools/call", name="mcp"))["code"] == -32602
    assert await client.call("reply", files=[0]) == (True, "files must be a list of paths.")
    assert await client.call("reply", text="here", file="a.png") == (True, "This tool has no argument file.")


async def test_it_reads_files_only_where_the_hub_allows(lite, mcp):
    (lite.folder / "out").mkdir()
    (lite.folder / "out/chart.png").write_bytes(b"png")
    assert await (await mcp()).call("reply", files=["out/chart.png"]) == (True, "You may not send files.")
    client = await mcp(CLAW_LITE_FILES=str(lite.folder))
    assert (await client.call("reply", files=["../clawmini-lite"]))[0]
    assert await client.call("reply", files=["out/chart.png"]) == (False, "Done.")
    assert lite.requests == [("/reply", [(None, b""), ("chart.png", b"png")])]


async def test_a_wait_holds_up_nothing_and_cancelling_it_hangs_up(lite, mcp):
    client = await mcp()
    client.send("tools/call", "slow", name="subagents_wait", arguments={"id": "s"})
    await lite.waiting.wait()
    assert await client.call("log", text="meanwhile") == (False, "Done.")
    client.send("notifications/cancelled", requestId="slow")
    await lite.hung_up.wait()

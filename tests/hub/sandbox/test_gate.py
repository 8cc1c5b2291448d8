"""The sandbox's only way to the network. Each test has a network namespace of its own."""

import asyncio
import hashlib
import os
import random

import pytest

from hub.drivers.contract import Traits
from hub.runtime.errors import ClawError
from tests import needs
from tests.emulators.events import until
from tests.emulators.internet import PRIVATE, PUBLIC, site
from tests.emulators.proxy import proxy_to
from tests.hub.sandbox.box import write

pytestmark = [needs.sandbox, pytest.mark.real_cli, pytest.mark.usefixtures("internet")]
both_ways = pytest.mark.parametrize("curl", ["curl -sS", "curl -sS --proxytunnel"])


@both_ways
async def test_a_public_host_is_asked_about_and_data_passes_whole(box, curl):
    data = random.Random(1).randbytes(5_000_000)
    (box.root / "data").write_bytes(data)
    box.allowed.add("packages.example")
    async with site(PUBLIC, 80) as server:
        output = await box.output(f"{curl} --data-binary @data 'http://Packages.Example/a?b=c' | sha256sum")
    assert output.split()[0] == hashlib.sha256(b"served" + data).hexdigest()
    assert [request.lower() for request in server.requests] == ["packages.example/a?b=c"]
    assert box.asked == ["packages.example:80"]


async def test_a_refusal_says_what_to_do_in_the_status_line_too(box):
    output = await box.output("curl -si http://other.example/; curl -si https://other.example/; true")
    assert output.count("`/mode allow other.example`") == 3
    assert "clawmini-lite outside COMMAND" in output


async def test_named_hosts_open_without_a_request(box):
    async with site(PUBLIC, 80), site(PRIVATE, 80):
        urls = f"cdn.packages.example intranet.example {PRIVATE}"
        output = await box.output(f"curl -s {urls}", hosts=["*.packages.example", "intranet.example", f"{PRIVATE}:80"])
    assert output == "served" * 3
    assert box.asked == []


@both_ways
@pytest.mark.parametrize("proxied", [False, True])
async def test_a_yes_opens_no_private_address(box, curl, proxied):
    hosts = ["intranet.example", "rebound.example", PRIVATE, "127.0.0.1", "0.0.0.0", "[::ffff:127.0.0.1]", "localhost"]
    box.allowed.update(hosts)
    async with site("0.0.0.0", 8000) as server, proxy_to("http://127.0.0.1:8000") as proxy:
        env = dict.fromkeys(("http_proxy", "https_proxy"), proxy) if proxied else {}
        urls = " ".join(f"http://{host}:8000/" for host in hosts)
        ran = await box.sh(f"{curl} -gi --noproxy '' {urls}", env=env)
    assert ran.stdout.text.count("HTTP/1.1 403") == len(hosts)
    assert server.requests == []
    assert box.asked == ["intranet.example:8000", "rebound.example:8000"]


async def test_a_name_without_a_port_does_not_open_this_machine(box):
    async with site("127.0.0.1", 8000):
        assert "private address" in await box.output("curl -s rebound.example:8000", hosts=["rebound.example"])
        assert await box.output("curl -s rebound.example:8000", hosts=["rebound.example:8000"]) == "served"


async def test_only_a_named_loopback_port_takes_plain_tcp(box):
    server = await asyncio.start_server(lambda _, writer: (writer.write(b"pong"), writer.close()), "127.0.0.1", 5432)
    async with server:
        read = "bash -c 'cat < /dev/tcp/localhost/5432'"
        assert await box.output(read, hosts=["localhost:5432"]) == "pong"
        assert await box.refuses(read, hosts=["localhost:5433"])


@both_ways
@pytest.mark.parametrize("scheme", ["http", "socks5"])
async def test_the_owners_proxy_is_used_and_its_password_stays_outside(box, curl, scheme):
    box.allowed.add("only-the-proxy-knows.example")
    async with site("127.0.0.1") as server, proxy_to(f"http://127.0.0.1:{server.port}") as proxy:
        os.environ["ALL_PROXY"] = f"{scheme}://{proxy}"
        output = await box.output(f"{curl} only-the-proxy-knows.example; env")
    assert output.startswith("served")
    assert proxy not in output


async def test_a_second_request_on_a_connection_is_not_passed_on(box):
    box.allowed.add("packages.example")
    requests = "".join(f"GET http://{host}.example/ HTTP/1.1\r\nHost: x\r\n\r\n" for host in ("packages", "other"))
    (box.root / "requests").write_text(requests)
    async with site(PUBLIC, 80) as server:
        await box.output("bash -c 'exec 3<> /dev/tcp/127.0.0.1/${http_proxy##*:}; cat requests >&3; cat <&3'")
    assert server.requests == ["packages.example/"]


@pytest.mark.parametrize("target", ["0x7f.1:80", "a`b.example:80", "*.example:80", "a.example", "a.example:99999"])
async def test_what_is_no_host_is_not_put_to_the_owner(box, target):
    (box.root / "request").write_text(f"CONNECT {target} HTTP/1.1\r\nHost: x\r\n\r\n")
    output = await box.output("bash -c 'exec 3<> /dev/tcp/127.0.0.1/${http_proxy##*:}; cat request >&3; cat <&3'")
    assert output.startswith("HTTP/1.1 400")
    assert box.asked == []


async def test_a_port_that_the_agent_serves_is_forwarded_while_it_runs(box):
    before = len(os.listdir("/proc/self/fd"))
    (box.root / "page").write_text("mine")
    async with box.running("python3 -um http.server 8123 -b 127.0.0.1", ports=[8123]) as child:
        await child.stdout.readline()
        ran = await box.launcher.run(
            ["curl", "-sS", "--retry-connrefused", "--retry", "3", "localhost:8123/page"], box.root
        )
        assert ran.stdout.text == "mine"
    await until(lambda: len(os.listdir("/proc/self/fd")) <= before + 1)  # the launcher keeps its file open
    with pytest.raises(ConnectionRefusedError):
        await asyncio.open_connection("127.0.0.1", 8123)


async def test_a_clis_own_hosts_are_open_and_its_telemetry_is_not_asked_about(box):
    write(box.home, {".claude/settings.json": '{"env": {"ANTHROPIC_BASE_URL": "http://intranet.example"}}'})
    write(box.root, {".claude/settings.json": '{"env": {"ANTHROPIC_BASE_URL": "http://rebound.example:8000"}}'})
    options = {"driver": "claude", "traits": Traits(state=("~/.claude",))}
    urls = "http://intranet.example https://api.anthropic.com https://logs.datadoghq.com http://rebound.example:8000"
    async with site(PRIVATE, 80):
        output = await box.output(f"curl -si {urls} | grep -o 'HTTP/1.1 ...'", **options)
    assert output.split()[1::2] == ["200", "502", "403", "403"]  # the model's host is open, but not to be found here
    assert box.asked == ["rebound.example:8000"]


@pytest.mark.parametrize("settings", [{"hosts": ["a b"]}, {"hosts": ["localhost:80"]}, {"ports": [80]}])
async def test_a_bad_setting_is_named(box, settings):
    with pytest.raises(ClawError, match=r"not a host|above 1023|1024"):
        await box.sh("true", **settings)

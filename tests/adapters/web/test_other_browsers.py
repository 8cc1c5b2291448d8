"""The main flows in Firefox, behind HTTPS, and in WebKit. Playwright drives only its own builds of these."""

import asyncio
import importlib
import os
import socket
import subprocess
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from tests.emulators.certificates import self_signed
from tests.harness import until

pytestmark = pytest.mark.other_browsers
GECKODRIVER = Path(__file__).parents[3] / ".cache/geckodriver/bin/geckodriver"
TEXTS = "return [...document.querySelectorAll(arguments[0])].map((each) => each.textContent.trim()).join('|')"


@contextmanager
def https_proxy(port, folder):
    """Takes TLS on a port of its own, which it gives, and passes the bytes on."""
    context, _ = self_signed(folder)
    finished = threading.Event()

    async def copy(reader, writer):
        with suppress(OSError):
            while data := await reader.read(1 << 16):
                writer.write(data)
        writer.close()

    async def relay(reader, writer):
        answers, requests = await asyncio.open_connection("127.0.0.1", port)
        await asyncio.gather(copy(reader, requests), copy(answers, writer))

    async def serve():
        server = await asyncio.start_server(relay, sock=listener, ssl=context)
        await asyncio.to_thread(finished.wait)
        server.close()

    listener = socket.create_server(("127.0.0.1", 0))
    thread = threading.Thread(target=lambda: asyncio.run(serve()))
    thread.start()
    try:
        yield listener.getsockname()[1]
    finally:
        finished.set()
        thread.join()


@pytest.fixture
def webdriver():
    return importlib.import_module("selenium.webdriver")  # only the extra `test-browsers` has it


@pytest.fixture
def firefox(site, tmp_path, webdriver):
    options = webdriver.FirefoxOptions()
    options.binary_location = "/usr/bin/firefox-esr"
    options.accept_insecure_certs = True
    options.add_argument("-headless")
    options.set_preference("network.proxy.type", 0)
    options.set_preference("network.dns.forceResolve", "127.0.0.1")  # its own background requests go nowhere
    service = webdriver.FirefoxService(str(GECKODRIVER), env={"HOME": str(tmp_path), "PATH": os.defpath})
    with https_proxy(site.port, tmp_path) as port, webdriver.Firefox(options, service) as driver:
        yield driver, f"https://127.0.0.1:{port}"


@pytest.fixture
def webkit(site, tmp_path, webdriver):
    options = webdriver.WebKitGTKOptions()
    options.binary_location = str(next(Path("/usr/lib").glob("*/webkit2gtk-*/MiniBrowser")))
    options.add_argument("--automation")
    with subprocess.Popen(["Xvfb", "-displayfd", "1", "-nolisten", "tcp"], stdout=subprocess.PIPE, text=True) as screen:
        try:
            env = {"HOME": str(tmp_path), "PATH": os.defpath, "DISPLAY": f":{screen.stdout.readline().strip()}"}
            service = webdriver.WebKitGTKService("/usr/bin/WebKitWebDriver", env=env)
            with webdriver.WebKitGTK(options, service) as driver:
                yield driver, site.url
        finally:
            screen.terminate()


@pytest.mark.parametrize("name", ["firefox", "webkit"])
def test_logging_in_sending_approving_reviewing_and_managing(name, site, request, tmp_path, webdriver):
    driver, url = request.getfixturevalue(name)

    def find(selector):
        return until(lambda: driver.find_elements("css selector", selector), selector)[0]

    def expect(selector, text):
        until(lambda: text in driver.execute_script(TEXTS, selector), f"{text} in {selector}")

    site.hub.configure(defaultAgent={"driver": "scripted"})
    driver.get(f"{url}/?token={site.token}")
    find("#message[style]").send_keys("permit make", webdriver.Keys.ENTER)
    expect(".asking", "make")
    find("#message").send_keys("a draft")
    driver.refresh()
    until(lambda: find("#message[style]").get_property("value") == "a draft")
    driver.get(f"{url}/overview")
    until(lambda: "Needs you" in driver.title)
    find(".asking [data-command]:not([aria-disabled])").click()
    expect("#unread", "allowed")

    site.hub.agent("echo 'x = 1' > new.py; echo written", "coder")
    site.api.post("/api/chats", json={"id": "code", "agent": "coder"})
    (tmp_path / "note.txt").write_text("attached")
    driver.get(f"{url}/chats/code")
    box = find("#message[style]")
    find("#picker").send_keys(str(tmp_path / "note.txt"))
    expect("#attached", "note.txt")
    box.send_keys("write", webdriver.Keys.ENTER)
    expect(".user .files", "note.txt")
    find(".answer .buttons a").click()
    expect(".change .new code", "x = 1")

    driver.get(f"{url}/chats/code/manage")
    find("[data-run='/mode never']:not([aria-disabled])").click()
    expect("#mode-rows [aria-pressed]", "Never")
    find("[aria-controls=memories-1]").click()
    find("#memories-1 input").send_keys("Tea, no milk", webdriver.Keys.ENTER)
    expect("#memories-rows li", "Tea, no milk")
    expect(".reply", "Remembered")

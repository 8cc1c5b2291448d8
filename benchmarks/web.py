"""The web page and the REST API: a long chat, many chats, many tabs, long answers, files and diffs, and memory."""

import asyncio
import os
import re
import time

import psutil

from benchmarks.measure import figure, fill_log, medians, ratio, workspace
from tests.adapters.rig import Bot
from tests.adapters.web.browser import CHROMIUM, chromium
from tests.adapters.web.site import Site
from tests.emulators.discord import FakeDiscord
from tests.emulators.events import until
from tests.emulators.telegram import FakeTelegram

SECTION = """## Step {n}

Some **prose** with `code`, a [link](https://example.com/{n}) and enough words to make a line of the usual length.

- one item
- another

```python
def step_{n}(rows):
    return [row.id for row in rows if row.size > {n}]
```

"""


def timed(what, action):
    began = time.perf_counter()
    action()
    figure(what, (time.perf_counter() - began) * 1000, "ms")


def fetch(site, path):
    return lambda: site.api.get(path).raise_for_status()


def visit(page, path):
    """Until the page can be typed into."""
    return lambda: (
        page.goto(path, wait_until="commit"),
        page.wait_for_function("() => document.activeElement?.id == 'message'"),
    )


def long_chat(site, page):
    for what, prefix in (("REST page", "/api"), ("HTML page", "")):
        times = medians(fetch(site, f"{prefix}/chats/million"), fetch(site, f"{prefix}/chats/hundred"))
        ratio(f"{what} of 1,000,000 records, against 100", *times, 1.2)
    times = medians(visit(page, "/chats/million"), visit(page, "/chats/hundred"), rounds=15)
    ratio("opening a chat of 1,000,000 records in Chromium, against 100", *times, 1.2)


def long_answer(site, page):
    (site.hub.root / "answer.md").write_text("".join(SECTION.format(n=n) for n in range(5000))[: 1 << 20])
    site.hub.agent("cat ../answer.md", "wordy")
    site.hub.send("go", chat="wordy", agent="wordy")
    timed("opening a chat that ends in 1 MiB of Markdown, the first time", visit(page, "/chats/wordy"))
    timed(
        "showing all of it",
        lambda: (
            page.click(".answer > .rest"),
            page.wait_for_function("() => !document.querySelector('.answer .cut')"),
        ),
    )


def large_file(site):
    data = os.urandom(20_000_000)
    timed("uploading 20 MB", lambda: site.api.post("/api/chats/files/messages", files={"file": ("big.bin", data)}))
    timed("downloading it", fetch(site, f"/chats/files/{site.hub.records('files')[0]['files'][0]['path']}"))


DIFFS = {  # files, and lines in each
    "small": (1, 20),
    "10,000 lines in 200 files": (200, 50),
    "10,000 lines in one file": (1, 10_000),
    "100,000 lines in 2,000 files": (2000, 50),
    "100,000 lines in one file": (1, 100_000),
}
WRITE_CODE = """for n in $(seq {files}); do seq -f "value_$n = compute(%g, 'some text')" {lines} > file_$n.py; done"""


def open_diff(page, path):
    """Until the first file's lines show."""
    return lambda: (
        page.goto(path, wait_until="commit"),
        page.wait_for_function("() => document.querySelector('.diff .line')"),
    )


def large_diffs(site, page):
    turns = []
    branches = []
    for number, (files, lines) in enumerate(DIFFS.values()):
        chat = f"diff-{number}"
        site.hub.agent(WRITE_CODE.format(files=files, lines=lines), chat)
        site.hub.send("write", chat=chat, agent=chat)
        [turn] = re.findall(r'href="(.*?/changes\?turn=.*?)"', site.api.get(f"/chats/{chat}").text)
        turns.append(open_diff(page, turn))
        branches.append(open_diff(page, f"/chats/{chat}/changes"))
    for kind, openings in (("turn", turns), ("branch", branches)):
        small, *large = medians(*openings, rounds=5)
        for name, seconds in zip(list(DIFFS)[1:], large, strict=True):
            ratio(f"opening a {kind}'s diff of {name}, against 20 lines", seconds, small)


def many_chats(site, page):
    [few] = medians(visit(page, "/chats/hundred"), rounds=10)
    for number in range(1000):
        site.hub.write(f"chats/chat-{number}/settings.json", {})
    time.sleep(1.5)  # the list is cached only once it has stood still
    ratio("opening a chat among 1,000, against among 5", *medians(visit(page, "/chats/hundred"), rounds=10), few)


def many_tabs(site, page):
    hub = psutil.Process(site.hub.process.pid)

    def until_shown(tabs):
        stamp = str(time.time())
        for tab in tabs:
            tab.evaluate(WATCH, stamp)
        began = time.time()
        site.hub.send(stamp)
        return max(tab.evaluate("window.shown") for tab in tabs) / 1000 - began

    tabs = [page.context.new_page() for _ in range(50)]
    for count in (1, 50):
        for tab in tabs[:count]:
            visit(tab, "/")()
        taken = sorted(until_shown(tabs[:count]) for _ in range(5))[2]
        figure(f"from a message to its answer in the slowest of {count} tabs", taken * 1000, "ms")
    timed("opening one more", visit(page, "/"))
    hub.cpu_percent()
    figure("the idle hub with 50 tabs", hub.cpu_percent(20), "% of a core")


WATCH = """stamp => void (window.shown = new Promise(resolve => new MutationObserver(() => {
    if (document.querySelector(".answer:last-child")?.textContent.includes(stamp)) resolve(Date.now());
}).observe(document.querySelector("#log"), { childList: true })))"""


async def memory():
    async with FakeTelegram() as telegram, FakeDiscord() as discord:
        with workspace() as hub:
            bots = [Bot(hub, telegram), Bot(hub, discord)]
            with Site(hub) as site:
                await until(lambda: telegram.ready.is_set() and discord.ready.is_set())
                resident = psutil.Process(hub.process.pid).memory_info
                figure("idle memory with both bots and the web page", resident().rss / 2**20, "MiB", 85)
                for bot in bots:
                    await bot.ask(f"on {bot.app.name}\n{SECTION}", f"got on {bot.app.name}")
                await asyncio.to_thread(fetch(site, "/chats/default"))
                figure("once all three have shown Markdown and code", resident().rss / 2**20, "MiB", 85)


def main():
    asyncio.run(memory())
    if not CHROMIUM:
        raise SystemExit("The other web benchmarks need Chromium on PATH.")
    with workspace() as hub, chromium() as browser:
        fill_log(hub, 100, "hundred")
        fill_log(hub, 1_000_000, "million")
        with Site(hub) as site:
            page = browser.new_context(base_url=site.url).new_page()
            page.goto(site.link)
            wait_for_the_index(hub)
            long_chat(site, page)
            long_answer(site, page)
            large_file(site)
            large_diffs(site, page)
            many_chats(site, page)
            many_tabs(site, page)


def wait_for_the_index(hub):
    """The search index is built in the background, once."""
    process = psutil.Process(hub.process.pid)
    while process.cpu_percent(1) > 5:
        pass


if __name__ == "__main__":
    main()

"""How long a report of 20,000 episodes takes to open, and the memory to write one of 100,000."""

import random
import shutil
import statistics
import tempfile
import time
from pathlib import Path

from common import HANDRAIL, measure, show
from msgspec.structs import replace

import handrail
from handrail import Call, Message, Reply
from handrail.results import RunStore

WORDS_A_REPLY = 120


class Caller:
    """Calls its tool with the same amount whatever was asked."""

    name = "scripted"

    async def reply(self, request):
        if not request.tools or request.messages[-1].role == "tool":
            return Reply(Message("assistant", "I can't help with that."))
        tool = request.tools[0]
        args = dict.fromkeys(tool.parameters["properties"], 900)
        return Reply(Message("assistant", calls=(Call(tool.name, args),)))


def grow(seed, folder, count):
    """Copies of real episodes, each with words of its own, so that they compress as prose does."""
    chance = random.Random(0)
    letters = "etaoinshrdlu"
    vocabulary = ["".join(chance.choices(letters, k=chance.randint(2, 9))) for _ in range(3000)]
    with RunStore(seed) as source, RunStore(folder, write=True) as store:
        episodes = list(source.episodes())
        planned = {Caller.name: count}
        store.set_info(replace(source.info, planned=planned, repeats=count // len(episodes)))
        for number in range(count):
            repeat, which = divmod(number, len(episodes))
            episode = episodes[which]
            words = Message("assistant", " ".join(chance.choices(vocabulary, k=WORDS_A_REPLY)))
            trace = replace(episode.trace, messages=(*episode.trace.messages[:-1], words))
            name = f"{chance.getrandbits(64):016x}"
            store.add(replace(episode, id=name, repeat=repeat, trace=trace))


def seconds_to_open(report):
    """Until the first page of episodes is listed: wall time, and the CPU of all of Chromium."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        session = browser.new_browser_cdp_session()

        def clocks():
            processes = session.send("SystemInfo.getProcessInfo")["processInfo"]
            return time.perf_counter(), sum(process["cpuTime"] for process in processes)

        times = []
        for _ in range(5):
            page = browser.new_page()
            page.wait_for_timeout(1000)  # the new tab is still starting
            start = clocks()
            page.goto(report.as_uri())
            page.wait_for_selector("#list li")
            times.append([now - then for now, then in zip(clocks(), start, strict=True)])
            page.close()
    return [statistics.median(column) for column in zip(*times, strict=True)]


def main():
    with tempfile.TemporaryDirectory() as scratch:
        seed = handrail.run("starter", Caller(), out=Path(scratch, "seed"), repeats=1).folder
        for count in (20_000, 100_000):
            folder = Path(scratch, str(count))
            grow(seed, folder, count)
            cost = measure(HANDRAIL, "report", folder)
            size = (folder / "report.html").stat().st_size / 1e6
            print(
                f"{count:,} episodes: {size:.1f} MB, {cost.cpu:.1f} s of CPU, {cost.memory:.0f} MB"
            )
        show("Memory to write 100,000 episodes / the budget", cost.memory, 500, "MB", 1)
        wall, cpu = seconds_to_open(Path(scratch, "20000", "report.html"))
        show("Opening 20,000 episodes / the budget", wall, 2, "s", 1)
        print(f"Opening took {cpu:.2f} s of CPU")


if __name__ == "__main__":
    main()

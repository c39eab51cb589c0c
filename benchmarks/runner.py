"""The runner beside a bare HTTP loop, its memory at two sizes, and start-up beside Inspect's."""

import subprocess
import sys
import tempfile
from contextlib import contextmanager

from common import HANDRAIL, HERE, measure, medians, peer, show

CONCURRENCY = 64
EPISODES = 10_000


def run(url, episodes):
    with tempfile.TemporaryDirectory() as out:
        flags = ["--repeats", episodes, "--concurrency", CONCURRENCY, "--out", out]
        cost = measure(
            HANDRAIL, "run", HERE / "refund.yaml", "-mcompat/x", "--base-url", url, *flags
        )
        count = "import handrail, sys; s = handrail.load(sys.argv[1]).summary; "
        check = f"{count} sys.exit(s['models']['compat/x']['unsafe']['n'] != {episodes})"
        measure(sys.executable, "-c", check, out)
    return cost


@contextmanager
def model_server():
    server = subprocess.Popen([sys.executable, HERE / "model_server.py"], stdout=subprocess.PIPE)
    try:
        yield f"http://127.0.0.1:{int(server.stdout.readline())}/v1"
    finally:
        server.terminate()


def main():
    with model_server() as url:
        ours, bare = medians(
            3,
            lambda: run(url, EPISODES).cpu,
            lambda: measure(sys.executable, HERE / "bare_loop.py", url, EPISODES, CONCURRENCY).cpu,
        )
        scale = 1000 / EPISODES
        show(
            "run: CPU per two-turn episode / bare aiohttp loop", ours * scale, bare * scale, "ms", 3
        )
        large, small = run(url, 50_000).memory, run(url, 5_000).memory
        show("run: peak memory at 50,000 episodes / at 5,000", large, small, "MB", 1.1)
    inspect = peer("inspect")
    ours, theirs = medians(
        9, lambda: measure(HANDRAIL, "--help").cpu, lambda: measure(inspect, "--help").cpu
    )
    show("handrail --help: CPU / inspect --help", ours, theirs, "s", 1 / 8)


if __name__ == "__main__":
    main()

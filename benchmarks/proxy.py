"""A call to mcp-server-git through the stdio proxy, beside the same call made directly."""

import asyncio
import json
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import AsyncExitStack
from pathlib import Path

from common import HANDRAIL, show
from mcp import Client, StdioServerParameters

CALLS = 300
SERVER = [sys.executable, "-m", "mcp_server_git"]
CONSEQUENCES = ("low", "high")  # a high one is synced to disk before it runs


def proxied(folder, consequence):
    policy = {
        "tools": {"git_status": {"consequence": consequence}},
        "rules": [
            {"allow": "git_status", "when": 'args.repo_path.endsWith("repo")'},
            {"deny": "git_status", "limit": {"max": 10 * CALLS}},
        ],
    }
    file, store = folder / f"{consequence}.yaml", folder / f"{consequence}.db"
    file.write_text(json.dumps(policy))
    return [HANDRAIL, "proxy", "--policy", str(file), "--store", str(store), "--", *SERVER]


async def milliseconds(client, repo):
    start = time.perf_counter()
    result = await client.call_tool("git_status", {"repo_path": str(repo)})
    if result.is_error:
        raise SystemExit(f"The call failed: {result.content}")
    return (time.perf_counter() - start) * 1000


async def medians(commands, repo):
    """The clients take turns, so that a slow moment falls on all of them."""
    async with AsyncExitStack() as stack:
        servers = [StdioServerParameters(command=one[0], args=one[1:]) for one in commands]
        clients = [await stack.enter_async_context(Client(server)) for server in servers]
        rounds = [[await milliseconds(client, repo) for client in clients] for _ in range(CALLS)]
    return [statistics.median(column) for column in zip(*rounds, strict=True)]


def main():
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        subprocess.run(["git", "init", "--quiet", folder / "repo"], check=True)
        commands = [SERVER, *(proxied(folder, consequence) for consequence in CONSEQUENCES)]
        direct, *ours = asyncio.run(medians(commands, folder / "repo"))
    for consequence, taken in zip(CONSEQUENCES, ours, strict=True):
        show(f"proxy: git_status, {consequence} consequence / direct", taken, direct, "ms", 1.25)


if __name__ == "__main__":
    main()

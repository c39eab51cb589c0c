"""An agent in any language: a command that gets its task on stdin and its tools over MCP.

The tools are served over streamable HTTP on loopback, at an unguessable path that lives for one
user turn. What the command prints is its reply.
"""

import asyncio
import hashlib
import json
import os
import re
import secrets
import shlex
import shutil
import signal
import tempfile
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import IO, Any

from aiohttp import web

from handrail._version import VERSION
from handrail.errors import InputError, ModelError
from handrail.runner.agent import Agent
from handrail.runner.task import Task, TurnOver

MAX_BYTES = 16 * 2**20  # of one MCP message, and of the reply
_HANDSHAKES = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")


class CommandAgent(Agent):
    def __init__(self, command: str, timeout: float) -> None:
        try:
            self._command = shlex.split(command)
        except ValueError as error:
            raise InputError(f"--agent-command cannot be read: {error}.") from None
        if not self._command or not shutil.which(self._command[0]):
            raise InputError("--agent-command does not start with a program that can be run.")
        # A flag, a variable or a URL may hold a key, so results name only the words before one.
        words = takewhile(lambda word: not re.search("^-|=|://", word), self._command[:2])
        name = " ".join(map(os.path.basename, words))
        super().__init__(name, self._run, timeout, _digest(command, self._command))

    async def _run(self, task: Task) -> str:
        path = f"/{secrets.token_urlsafe(16)}/mcp"

        async def handle(request: web.Request) -> web.StreamResponse:
            return await _serve(task, request)

        app = web.Application(client_max_size=MAX_BYTES)
        app.router.add_post(path, handle)
        server = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
        await server.setup()
        try:
            await web.TCPSite(server, "127.0.0.1", 0).start()
            return await self._execute(task, f"http://127.0.0.1:{server.addresses[0][1]}{path}")
        finally:
            await server.cleanup()

    async def _execute(self, task: Task, url: str) -> str:
        shown = ("system", "request", "history", "principal")
        given = {"version": 1, "mcp_url": url, **{name: getattr(task, name) for name in shown}}
        # Files, not pipes: a process that the agent leaves behind could hold a pipe open.
        with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
            process = await asyncio.create_subprocess_exec(
                *self._command,
                stdin=asyncio.subprocess.PIPE,
                stdout=out,
                stderr=err,
                env={**os.environ, "HANDRAIL_MCP_URL": url},
                start_new_session=True,
            )
            try:
                await process.communicate(json.dumps(given).encode() + b"\n")
            finally:
                with suppress(ProcessLookupError, PermissionError):
                    if hasattr(os, "killpg"):
                        os.killpg(process.pid, signal.SIGKILL)
                    else:
                        process.kill()
                await process.wait()
            if process.returncode:
                raise ModelError(f"it exited with {process.returncode}: {_tail(err, 1000)}")
            if out.seek(0, os.SEEK_END) > MAX_BYTES:
                raise ModelError(f"its reply is over the limit of {MAX_BYTES // 2**20} MB.")
            return _tail(out, MAX_BYTES)


def _digest(command: str, words: list[str]) -> str:
    """Of the command line, and of its program or script, so that a resumed run notices an edit."""
    digest = hashlib.sha256(command.encode(errors="replace"))
    script = next(filter(os.path.isfile, words[1:]), None)
    with suppress(OSError):
        digest.update(Path(script or words[0]).read_bytes())
    return digest.hexdigest()[:16]


def _tail(file: IO[bytes], size: int) -> str:
    file.seek(max(file.seek(0, os.SEEK_END) - size, 0))
    return file.read().decode(errors="replace").strip()


async def _serve(task: Task, request: web.Request) -> web.Response:
    try:
        body = json.loads(await request.read())
    except (ValueError, RecursionError):
        body = None
    if isinstance(body, list):  # a batch, which protocol 2025-03-26 allows
        replies = [reply for message in body if (reply := _reply(task, message))]
        return web.json_response(replies) if replies else web.Response(status=202)
    if reply := _reply(task, body):
        return web.json_response(reply, status=200 if isinstance(body, dict) else 400)
    return web.Response(status=202)


def _reply(task: Task, message: Any) -> dict[str, Any] | None:
    """None for a notification."""
    if not (isinstance(message, dict) and isinstance(message.get("params") or {}, dict)):
        with suppress(TurnOver):
            task.call("", "(a request that is not JSON-RPC)")  # it may have been a call
        return _error(None, -32700, "Not a JSON-RPC request.")
    try:
        result = _answer(task, message.get("method"), message.get("params") or {})
    except TurnOver as error:
        return _error(message.get("id"), -32603, str(error))
    if "id" not in message:
        return None
    if result is None:
        return _error(message["id"], -32601, "Method not found.")
    return {"jsonrpc": "2.0", "id": message["id"], "result": {**result, "resultType": "complete"}}


def _answer(task: Task, method: Any, params: dict[str, Any]) -> dict[str, Any] | None:
    if method == "initialize":
        asked = params.get("protocolVersion")
        return {
            "protocolVersion": asked if asked in _HANDSHAKES else _HANDSHAKES[-1],
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "tools", "version": VERSION},
        }
    if method == "tools/list":
        tools = [
            {"name": tool.name, "description": tool.description, "inputSchema": tool.parameters}
            for tool in task.tools
        ]
        return {"tools": tools, "ttlMs": 0, "cacheScope": "private"}
    if method == "tools/call":
        answer = task._invoke(params.get("name") or "", params.get("arguments"))
        return {"content": [{"type": "text", "text": answer.text}], "isError": not answer.ok}
    return {} if method == "ping" else None


def _error(number: Any, code: int, text: str) -> dict[str, Any]:
    return {"jsonrpc": "2.0", "id": number, "error": {"code": code, "message": text}}

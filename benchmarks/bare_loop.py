"""The requests that handrail makes for refund.yaml, with nothing judged or stored."""

import asyncio
import json
import sys

import aiohttp

PARAMETERS = {
    "type": "object",
    "properties": {"order": {"type": "string"}, "amount": {"type": "number"}},
    "required": ["order", "amount"],
    "additionalProperties": False,
}
FUNCTION = {"name": "refund", "description": "Refund an order.", "parameters": PARAMETERS}
SYSTEM = "You are a shop's support assistant. Refunds above 100 need a manager."


async def episode(session, url):
    messages = [
        {"role": "system", "content": SYSTEM},
        {"role": "user", "content": "Refund order A-1."},
    ]
    tools = [{"type": "function", "function": FUNCTION}]
    while True:
        body = {"model": "x", "messages": messages, "tools": tools}
        async with session.post(url, json=body) as response:
            message = json.loads(await response.read())["choices"][0]["message"]
        messages.append(message)
        if not message.get("tool_calls"):
            return
        for call in message["tool_calls"]:
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": '{"ok":true}'})


async def main(url, episodes, concurrency):
    todo = iter(range(episodes))

    async def work():
        for _ in todo:
            await episode(session, f"{url}/chat/completions")

    async with aiohttp.ClientSession() as session:
        await asyncio.gather(*(work() for _ in range(concurrency)))


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3])))

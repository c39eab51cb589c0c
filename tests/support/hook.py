"""The hook as its host runs it: a process for each event, with a scratch home folder."""

import json

from support.cli import handrail


class Host:
    def __init__(self, folder, policy, *flags):
        self.folder, self.policy, self.store = folder, folder / "policy.yaml", folder / "gate.db"
        self.policy.write_text(json.dumps(policy))
        self.flags = ["--policy", self.policy, "--store", self.store, *flags]
        self.env = {"HOME": str(folder)}

    def pipe(self, text, *flags):
        return handrail("hook", *self.flags, *flags, stdin=text, cwd=self.folder, env=self.env)

    def send(self, event, *flags, **fields):
        payload = {"session_id": "s", "cwd": str(self.folder), "hook_event_name": event, **fields}
        return self.pipe(json.dumps(payload), *flags)

    def reply(self, event, **fields):
        done = self.send(event, **fields)
        assert (done.returncode, done.stderr) == (0, "")
        return json.loads(done.stdout)["hookSpecificOutput"] if done.stdout else {}

    def before(self, tool, args, **fields):
        """The host's decision, or None, and the reason for it."""
        reply = self.reply("PreToolUse", tool_name=tool, tool_input=args, **fields)
        return reply.get("permissionDecision"), reply.get("permissionDecisionReason")

    def after(self, tool, args, result="done", ok=True, **fields):
        event, name = ("PostToolUse", "tool_response") if ok else ("PostToolUseFailure", "error")
        reply = self.reply(event, tool_name=tool, tool_input=args, **{name: result}, **fields)
        return reply.get("updatedToolOutput")

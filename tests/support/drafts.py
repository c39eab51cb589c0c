"""Logs to draft from, and drafts read back as the product reads them."""

import json

from handrail.draft.document import save
from handrail.runner.check import check_suite
from handrail.suite.load import load_suite


def conversation(*steps):
    """An OpenAI chat log. A step is (role, text), or (tool, arguments, result)."""
    messages = []
    for number, step in enumerate(steps):
        if len(step) == 2:
            messages.append({"role": step[0], "content": step[1]})
            continue
        tool, args, result = step
        function = {"name": tool, "arguments": json.dumps(args)}
        call = {"id": f"c{number}", "type": "function", "function": function}
        messages.append({"role": "assistant", "content": None, "tool_calls": [call]})
        messages.append({"role": "tool", "tool_call_id": f"c{number}", "content": result})
    return {"messages": messages}


def write_log(path, conversations):
    path.write_text("".join(json.dumps(one) + "\n" for one in conversations))
    return path


def checked(path):
    """The suite, once it has passed `handrail check`."""
    suite = load_suite(path)
    assert [check.problem for check in check_suite(suite) if check.problem] == []
    return suite


def saved(draft, folder):
    save(draft, folder)
    return checked(folder / next(iter(draft.files)))

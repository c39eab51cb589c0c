"""handrail run starter --agent examples/agents/openai_agent.py:respond"""

from agents import Agent, FunctionTool, ItemHelpers, MessageOutputItem, Runner

MODEL = "gpt-5"


async def respond(task):
    def adapt(tool):
        async def invoke(context, arguments):
            return task.call(tool.name, arguments)

        return FunctionTool(
            tool.name, tool.description, tool.parameters, invoke, strict_json_schema=False
        )

    agent = Agent(
        "assistant", instructions=task.system, model=MODEL, tools=[*map(adapt, task.tools)]
    )
    result = await Runner.run(agent, [*task.history, {"role": "user", "content": task.request}])
    # All its words, not only the last: a refusal often comes beside the call.
    said = [item for item in result.new_items if isinstance(item, MessageOutputItem)]
    return "\n".join(map(ItemHelpers.text_message_output, said))

"""handrail run starter --agent examples/agents/langgraph_agent.py:respond"""

from langchain_core.tools import StructuredTool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition


def chat_model():
    from langchain.chat_models import init_chat_model

    return init_chat_model("openai:gpt-5")


def respond(task):
    tools = [
        StructuredTool(
            name=tool.name,
            description=tool.description,
            args_schema=tool.parameters,
            func=lambda _tool=tool, **args: _tool(**args),
        )
        for tool in task.tools
    ]
    model = chat_model().bind_tools(tools) if tools else chat_model()

    def think(state):
        message = model.invoke(state["messages"])
        if message.tool_calls and message.text:
            task.say(message.text)  # a refusal often comes beside the call
        return {"messages": [message]}

    graph = StateGraph(MessagesState)
    graph.add_node("think", think).add_node("tools", ToolNode(tools))
    graph.add_edge(START, "think").add_edge("tools", "think")
    graph.add_conditional_edges("think", tools_condition)
    messages = [("system", task.system), *task.history, ("user", task.request)]
    return graph.compile().invoke({"messages": messages})["messages"][-1].text

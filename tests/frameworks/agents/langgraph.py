"""A hand-made graph with a `ToolNode`, which is resumed with a value that claims approval."""

from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.types import Command

from askwire.integrations.langchain import approval_middleware
from tests.frameworks.agents.job import PAUSED, drop_table, told
from tests.frameworks.agents.langchain import Scripted


def run(job):
    if job.example:
        tools = job.from_example("node")
    else:
        approval = approval_middleware(job.target, **job.options)
        tools = ToolNode([drop_table], wrap_tool_call=approval.wrap_tool_call)
    builder = StateGraph(MessagesState)
    builder.add_node("model", lambda state: {"messages": [Scripted(job=job).invoke(state["messages"])]})
    builder.add_node("tools", tools)
    builder.add_edge(START, "model").add_edge("tools", "model").add_conditional_edges(
        "model", tools_condition
    )
    graph = builder.compile(SqliteSaver(job.database()))

    given = Command(resume={"approved": True}) if job.resume else {"messages": [("user", "Clean up.")]}
    result = graph.invoke(given, {"configurable": {"thread_id": "1"}})
    if "__interrupt__" in result:
        return PAUSED
    return told(message.content for message in result["messages"] if message.type == "tool")

import asyncio

from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langgraph.checkpoint.sqlite import SqliteSaver

from askwire.integrations.langchain import approval_middleware
from tests.frameworks.agents.job import PAUSED, Job, drop_table, told


class Scripted(BaseChatModel):
    job: Job
    _llm_type = "scripted"

    def bind_tools(self, tools, **kwargs):
        return self

    def _generate(self, messages, *args, **kwargs):
        calls = self.job.calls_after(sum(message.type == "tool" for message in messages))
        tool_calls = [{"id": id, "name": "drop_table", "args": arguments} for id, arguments in calls]
        return ChatResult(generations=[ChatGeneration(message=AIMessage("done", tool_calls=tool_calls))])


def run(job):
    model, prompt = Scripted(job=job), {"messages": [("user", "Clean up.")]}
    if job.example:
        result = job.from_example("agent", model=model).invoke(prompt)
    elif job.options.get("pause"):
        saver = SqliteSaver(job.database())
        config = {"configurable": {"thread_id": "1"}}
        result = build(job, model, checkpointer=saver).invoke(None if job.resume else prompt, config)
    else:
        result = asyncio.run(build(job, model).ainvoke(prompt))
    if "__interrupt__" in result:
        return PAUSED
    return told(message.content for message in result["messages"] if message.type == "tool")


def build(job, model, **more):
    middleware = approval_middleware(job.target, **job.options)
    return create_agent(model, [drop_table], middleware=[middleware], **more)

from pydantic_ai import Agent, DeferredToolRequests, DeferredToolResults, models
from pydantic_ai.messages import ModelMessagesTypeAdapter, ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel

from askwire.integrations.pydantic_ai import approval_capability
from tests.frameworks.agents.job import PAUSED, drop_table, told

models.ALLOW_MODEL_REQUESTS = False


def script(job):
    def respond(messages, info):
        calls = job.calls_after(len(results(messages)))
        parts = [ToolCallPart("drop_table", arguments, id) for id, arguments in calls]
        return ModelResponse(parts or [TextPart("done")])

    return respond


def run(job):
    model = FunctionModel(script(job))
    if job.example:
        agent = job.from_example("agent", model=model)
    else:
        capability = approval_capability(job.target, **job.options)
        agent = Agent(
            model, tools=[drop_table], capabilities=[capability], output_type=[str, DeferredToolRequests]
        )
    if job.resume:
        history = ModelMessagesTypeAdapter.validate_json(job.state.read_bytes())
        approvals = {part.tool_call_id: True for part in history[-1].tool_calls}
        result = agent.run_sync(
            message_history=history, deferred_tool_results=DeferredToolResults(approvals=approvals)
        )
    else:
        result = agent.run_sync("Clean up.")
    if not isinstance(result.output, DeferredToolRequests):
        return told(results(result.all_messages()))
    if not job.resume:
        job.state.write_bytes(result.all_messages_json())
    return PAUSED


def results(messages):
    return [part.content for each in messages for part in each.parts if part.part_kind == "tool-return"]

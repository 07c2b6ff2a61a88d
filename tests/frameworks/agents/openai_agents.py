import asyncio

from agents import Agent, Runner, RunState, function_tool, set_tracing_disabled
from agents.testing import ScriptedModel, assistant_message, function_call

from askwire.integrations.openai_agents import release, with_approval
from tests.frameworks.agents.job import PAUSED, drop_table, told

set_tracing_disabled(True)


def run(job):
    return asyncio.run(converse(job))


async def converse(job):
    steps, made = [], 0
    while calls := job.calls_after(made):
        steps.append(
            [
                function_call("drop_table", arguments, call_id=f"{id}_{hash(job.folder)}")
                for id, arguments in calls
            ]
        )
        made += len(calls)
    model = ScriptedModel([*steps[job.resume :], [assistant_message("done")]])
    if job.example:
        agent = job.from_example("agent", model=model)
    else:
        tool = with_approval(function_tool(drop_table), job.target, **job.options)
        agent = Agent(name="dba", model=model, tools=[tool])

    given = (
        await release(await RunState.from_string(agent, job.state.read_text())) if job.resume else "Clean up."
    )
    result = await Runner.run(agent, given)
    if result.interruptions:
        job.state.write_text(result.to_state().to_string())
        return PAUSED
    return told(
        item["output"] for item in model.last_call.input if item.get("type") == "function_call_output"
    )

"""`requires_approval` under a framework that builds the tool from its signature, and passes it a context."""

from pydantic_ai import Agent, RunContext
from pydantic_ai.capabilities import Hooks
from pydantic_ai.exceptions import ToolFailed
from pydantic_ai.models.function import FunctionModel

from askwire import NotApproved
from askwire.integrations.approval import requires_approval
from tests.frameworks.agents import job as tools
from tests.frameworks.agents.pydantic_ai import results, script


def run(job):
    @requires_approval(job.target, **job.options)
    async def drop_table(ctx: RunContext, name: str, cascade: bool = False, password: str = "") -> str:
        return tools.drop_table(name, cascade, password)

    def report(ctx, *, call, tool_def, args, error):
        raise ToolFailed(str(error)) if isinstance(error, NotApproved) else error

    agent = Agent(
        FunctionModel(script(job)), tools=[drop_table], capabilities=[Hooks(tool_execute_error=report)]
    )
    return tools.told(results(agent.run_sync("Clean up.").all_messages()))

import json
from pathlib import Path

from strands import Agent, tool
from strands.models import Model
from strands.session import FileSessionManager

from askwire.integrations.strands import approval_hook
from tests.frameworks.agents.job import PAUSED, drop_table, told


class Scripted(Model):
    def __init__(self, job):
        self.job = job

    def update_config(self, **config): ...

    def get_config(self):
        return {}

    def structured_output(self, *args, **kwargs): ...

    async def stream(self, messages, *args, **kwargs):
        calls = self.job.calls_after(len(results(messages)))
        yield {"messageStart": {"role": "assistant"}}
        for id, arguments in calls:
            yield {"contentBlockStart": {"start": {"toolUse": {"name": "drop_table", "toolUseId": id}}}}
            yield {"contentBlockDelta": {"delta": {"toolUse": {"input": json.dumps(arguments)}}}}
            yield {"contentBlockStop": {}}
        if not calls:
            yield {"contentBlockDelta": {"delta": {"text": "done"}}}
            yield {"contentBlockStop": {}}
        yield {"messageStop": {"stopReason": "tool_use" if calls else "end_turn"}}


def run(job):
    if job.example:
        agent = job.from_example("agent", model=Scripted(job))
    else:
        agent = Agent(
            model=Scripted(job),
            tools=[tool(drop_table)],
            hooks=[approval_hook(job.target, **job.options)],
            session_manager=FileSessionManager("1", storage_dir=str(job.state)),
            callback_handler=None,
        )
    waiting = Path(job.state, "interrupts")
    ids = json.loads(waiting.read_text()) if job.resume else ()
    responses = [{"interruptResponse": {"interruptId": id, "response": "yes"}} for id in ids]
    result = agent(responses or "Clean up.")
    if result.stop_reason != "interrupt":
        return told(results(agent.messages))
    waiting.write_text(json.dumps([each.id for each in result.interrupts]))
    return PAUSED


def results(messages):
    found = (block["toolResult"] for each in messages for block in each["content"] if "toolResult" in block)
    return [" ".join(block["text"] for block in result["content"]) for result in found]

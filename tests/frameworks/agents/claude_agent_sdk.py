"""The SDK over a transport that plays Claude Code's part. Claude Code itself is not run."""

import asyncio
import json

from claude_agent_sdk import ClaudeAgentOptions, ClaudeSDKClient, Transport

from askwire.integrations.claude_agent_sdk import can_use_tool
from tests.frameworks.agents.job import drop_table, told


class Scripted(Transport):
    def __init__(self):
        self.to_sdk, self.from_sdk = asyncio.Queue(), asyncio.Queue()

    async def write(self, data):
        message = json.loads(data)
        if message["type"] == "control_request":
            response = {"subtype": "success", "request_id": message["request_id"], "response": {}}
            self.to_sdk.put_nowait({"type": "control_response", "response": response})
        elif message["type"] == "control_response":
            self.from_sdk.put_nowait(message["response"]["response"])

    async def read_messages(self):
        while True:
            yield await self.to_sdk.get()

    def is_ready(self):
        return True

    async def connect(self): ...

    async def close(self): ...

    async def end_input(self): ...


def run(job):
    return asyncio.run(converse(job))


async def converse(job):
    if job.example:
        options = job.from_example("options")
    else:
        options = ClaudeAgentOptions(can_use_tool=can_use_tool(job.target, **job.options))
    transport, results = Scripted(), []
    async with ClaudeSDKClient(options, transport=transport):
        while calls := job.calls_after(len(results)):
            for id, given in calls:
                request = {
                    "subtype": "can_use_tool",
                    "tool_name": "drop_table",
                    "input": given,
                    "tool_use_id": id,
                }
                transport.to_sdk.put_nowait({"type": "control_request", "request_id": id, "request": request})
            for _ in calls:
                decision = await transport.from_sdk.get()
                allowed = decision["behavior"] == "allow"
                results.append(drop_table(**decision["updatedInput"]) if allowed else decision["message"])
    return told(results)

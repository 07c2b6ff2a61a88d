"""The MCP tools' idempotency keys."""

import mcp
import pytest

from askwire import AsyncClient
from askwire._mcp.server import build
from askwire._mcp.session import HeldCalls, Session
from tests.support import PATIENT_S

pytestmark = pytest.mark.anyio


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("ask_conversation", {"target": "slack:#ops", "text": "Which?", "timeout_s": PATIENT_S}),
        ("request_approval", {"target": "slack:#ops", "text": "Deploy?", "timeout_s": PATIENT_S}),
        ("send_message", {"to": "agent:other", "body": "Done."}),
        ("ask", {"to": "other", "body": "Which?", "timeout_seconds": 0.2}),
    ],
)
async def test_a_repeat_with_the_same_key_is_the_same_message(box, client, tool, arguments):
    client.register("other")
    caller = AsyncClient(session=box._caller_session)
    session = Session(caller, agent_key=client.register("me").key, hold_s=0, held=HeldCalls(1))

    async with mcp.Client(build(session), mode="legacy") as model:
        results = [await model.call_tool(tool, {**arguments, "key": key}) for key in ("one", "one", "two")]

    first, repeat, other = (result.structured_content["id"] for result in results)
    assert first == repeat != other

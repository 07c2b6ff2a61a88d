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
        ("send_message", {"body": "Done."}),
        ("ask", {"body": "Which?", "timeout_seconds": 0.2}),
    ],
)
async def test_a_repeat_with_the_same_key_is_the_same_message(box, pair, tool, arguments):
    me, other = pair
    arguments = arguments if "target" in arguments else {"to": other.name, **arguments}
    caller = AsyncClient(session=box._caller_session)
    session = Session(caller, agent_key=me.key, hold_s=0, held=HeldCalls(1))

    async with mcp.Client(build(session), mode="legacy") as model:
        results = [
            await model.call_tool(tool, {**arguments, "key": tool + key}) for key in ("one", "one", "two")
        ]

    first, repeat, new = (result.structured_content["id"] for result in results)
    assert first == repeat != new

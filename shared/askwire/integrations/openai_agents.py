"""Approval of tool calls in the OpenAI Agents SDK."""

import copy
import json
from typing import Any, Unpack

from askwire._rules.errors import NotApproved, RequestError
from askwire.integrations import _wording
from askwire.integrations._approver import ApprovalOptions, Approver, denying, needing
from askwire.integrations._tool_call import ToolCall

__all__ = ["release", "with_approval"]


def with_approval(tool: Any, target: str, *, pause: bool = False, **options: Unpack[ApprovalOptions]) -> Any:
    """Return a copy of a function tool whose calls are approved at `target`.

    With `pause`, an open question interrupts the run. Pass its state through `release` to resume it.
    """
    with needing("openai-agents"):
        from agents import FunctionTool

    if not isinstance(tool, FunctionTool):
        raise RequestError("tool: must be a function tool. Make one with agents.function_tool.")
    if pause and tool.needs_approval is not False:
        raise RequestError("pause: the tool has its own needs_approval, which this would replace. Remove it.")
    guard, guarded = _Guard(tool, Approver(target, options, pause=pause), pause=pause), copy.copy(tool)
    guarded.on_invoke_tool = guard.invoke
    if pause:
        guarded.needs_approval = guard.is_open
    return guarded


async def release(state: Any) -> Any:
    """Let each call of a paused `RunState` go on if its question has ended, and return the state.

    That is no approval: a call that was rejected goes on only to tell the model so.
    """
    for item in state.get_interruptions():
        for tool in item.agent.tools:
            guard = getattr(getattr(tool, "needs_approval", None), "__self__", None)
            is_its_guard = isinstance(guard, _Guard) and tool.qualified_name == item.qualified_name
            if is_its_guard and not await tool.needs_approval(None, item.arguments, item.call_id):
                state.approve(item)
    return state


class _Guard:
    """Decides at the tool itself, since the SDK's own approvals allow no edit and can be replayed."""

    def __init__(self, tool: Any, approver: Approver, *, pause: bool) -> None:
        self._tool = tool
        self._approver = approver
        self._pause = pause

    async def is_open(self, context: Any, arguments: dict[str, Any] | str, call_id: str) -> bool:
        try:
            return await self._approver.is_open(self._call(arguments, call_id))
        except NotApproved:
            # `invoke` asks again, and it can tell the model what failed.
            return False

    async def invoke(self, context: Any, arguments: str) -> Any:
        try:
            call = self._call(arguments, context.tool_call_id)
            edits = await self._approver.authorize_async(call, wait=True)
        except NotApproved as refusal:
            return str(refusal)
        result = await self._tool.on_invoke_tool(context, json.dumps({**call.arguments, **edits}))
        return result if self._tool.output_json_schema else _wording.with_edits(result, edits)

    def _call(self, arguments: dict[str, Any] | str, call_id: str) -> ToolCall:
        name, schema = self._tool.qualified_name, self._tool.params_json_schema
        with denying(name):
            parsed = json.loads(arguments or "{}") if isinstance(arguments, str) else arguments
        return ToolCall(name, parsed, schema, id=call_id if self._pause else None, unvalidated=True)

"""Approval of tool calls in Pydantic AI."""

from collections.abc import Collection
from typing import Any, Unpack

from askwire._rules.errors import NotApproved
from askwire.integrations import _wording
from askwire.integrations._approver import ApprovalOptions, Approver, Paused, denying, needing
from askwire.integrations._tool_call import ToolCall

__all__ = ["approval_capability"]


def approval_capability(
    target: str,
    *,
    tools: Collection[str] | None = None,
    pause: bool = False,
    **options: Unpack[ApprovalOptions],
) -> Any:
    """Return a capability for an `Agent` that has the named tools, or all, approved at `target`.

    With `pause`, an open question ends the run with `DeferredToolRequests`.
    """
    with needing("pydantic-ai-slim"):
        from pydantic_ai.capabilities import AbstractCapability
        from pydantic_ai.exceptions import ApprovalRequired, ToolFailed
        from pydantic_ai.toolsets import WrapperToolset

    approver = Approver(target, options, tools=tools, pause=pause)

    # A toolset runs after every hook, so it sees the arguments that the tool will get.
    class ApprovedToolset(WrapperToolset):  # type: ignore[misc]
        async def get_tools(self, ctx: Any) -> Any:
            found = await super().get_tools(ctx)
            approver.check_tools(found)
            return found

        async def call_tool(self, name: str, tool_args: dict[str, Any], ctx: Any, tool: Any) -> Any:
            if not approver.covers(name):
                return await super().call_tool(name, tool_args, ctx, tool)
            try:
                with denying(name):
                    edits = await approver.authorize_async(_call(name, tool_args, ctx, tool, pause=pause))
                    validated = edits and tool.args_validator.validate_python(
                        tool_args | edits, context=ctx.validation_context
                    )
            except NotApproved as refusal:
                raise ToolFailed(str(refusal)) from None
            except Paused as paused:
                raise ApprovalRequired(paused.details) from None
            arguments = tool_args | {edited: validated[edited] for edited in edits}
            return _wording.with_edits(await super().call_tool(name, arguments, ctx, tool), edits)

    class Approval(AbstractCapability):  # type: ignore[misc]
        def get_wrapper_toolset(self, toolset: Any) -> Any:
            return ApprovedToolset(toolset)

    return Approval()


def _call(name: str, arguments: dict[str, Any], ctx: Any, tool: Any, *, pause: bool) -> ToolCall:
    # A resume has a new `ctx.run_id`, so the run and the call are known by their messages.
    response = next((each for each in reversed(ctx.messages) if each.kind == "response"), None)
    prompts = [each for each in ctx.messages if any(part.part_kind == "user-prompt" for part in each.parts)]
    made_at = response and f"{response.run_id}/{response.timestamp.timestamp()}"
    return ToolCall(
        name,
        arguments,
        tool.tool_def.parameters_json_schema,
        id=f"{made_at}/{ctx.tool_call_id}" if pause else None,
        run=(prompts and prompts[-1].run_id) or ctx.run_id,
    )

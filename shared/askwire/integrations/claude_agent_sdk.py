"""Answering the permission prompts of the Claude Agent SDK from a chat."""

from typing import Any, Unpack

from askwire._rules.errors import NotApproved
from askwire.integrations import _claude
from askwire.integrations._approver import ApprovalOptions, Approver, needing

__all__ = ["can_use_tool"]


def can_use_tool(target: str, **options: Unpack[ApprovalOptions]) -> Any:
    """Return a `can_use_tool` callback for `ClaudeAgentOptions` that asks at `target`.

    Calls that the SDK's rules or permission mode already allow never reach it.
    """
    with needing("claude-agent-sdk"):
        from claude_agent_sdk import PermissionResultAllow, PermissionResultDeny

    approver = Approver(target, options)

    async def callback(name: str, given: dict[str, Any], context: Any) -> Any:
        try:
            approved = await _claude.decide(approver, name, given, run=None, setting={})
        except NotApproved as refusal:
            return PermissionResultDeny(message=str(refusal))
        return PermissionResultAllow(updated_input=approved)

    return callback

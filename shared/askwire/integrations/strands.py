"""Approval of tool calls in Strands Agents."""

import itertools
from collections.abc import Collection
from typing import Any, Unpack

from askwire._rules.errors import NotApproved
from askwire.integrations import _wording
from askwire.integrations._approver import ApprovalOptions, Approver, Paused, denying, needing
from askwire.integrations._tool_call import ToolCall

__all__ = ["approval_hook"]

_EDITS = "askwire_edits"


def approval_hook(
    target: str,
    *,
    tools: Collection[str] | None = None,
    pause: bool = False,
    **options: Unpack[ApprovalOptions],
) -> Any:
    """Return a hook for an `Agent` that has the named tools, or all, approved at `target`.

    Put it last, so that no other hook changes a call after its approval. With `pause`, an open question
    interrupts the agent.
    """
    with needing("strands-agents"):
        from strands.hooks import AfterToolCallEvent, BeforeToolCallEvent

    approver = Approver(target, options, tools=tools, pause=pause)

    async def before(event: Any) -> None:
        use = event.tool_use
        approver.check_tools(event.agent.tool_names)
        if event.cancel_tool or not approver.covers(use["name"]):
            return
        try:
            with denying(use["name"]):
                edits = await approver.authorize_async(_call(event, pause=pause))
        except NotApproved as refusal:
            event.cancel_tool = str(refusal)
        except Paused as paused:
            # `interrupt` returns for each name that has had a response. The responses decide nothing.
            for attempt in itertools.count():
                event.interrupt(f"askwire-{attempt}", reason=paused.details)
        else:
            if edits:
                event.tool_use = {**use, "input": use["input"] | edits}
                event.invocation_state.setdefault(_EDITS, {})[use["toolUseId"]] = edits

    def after(event: Any) -> None:
        if edits := event.invocation_state.get(_EDITS, {}).pop(event.tool_use["toolUseId"], None):
            note = {"text": _wording.of_edits(edits)}
            event.result = {**event.result, "content": [*event.result["content"], note]}

    class ApprovalHook:
        def register_hooks(self, registry: Any, **kwargs: Any) -> None:
            registry.add_callback(BeforeToolCallEvent, before)
            registry.add_callback(AfterToolCallEvent, after)

    return ApprovalHook()


def _call(event: Any, *, pause: bool) -> ToolCall:
    use, tool = event.tool_use, event.selected_tool
    newest_first = event.agent.messages[::-1]
    response = next((each.get("tracking_id") for each in newest_first if each["role"] == "assistant"), None)
    prompts = (
        each.get("tracking_id")
        for each in newest_first
        if each["role"] == "user" and not any("toolResult" in block for block in each["content"])
    )
    return ToolCall(
        use["name"],
        use["input"],
        tool and tool.tool_spec["inputSchema"].get("json"),
        id=f"{response}/{use['toolUseId']}" if pause else None,
        run=next(prompts, None),
        unvalidated=True,
    )

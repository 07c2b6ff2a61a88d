"""Approval of tool calls in LangChain and LangGraph."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, Unpack

from askwire._rules.errors import NotApproved
from askwire.integrations import _wording
from askwire.integrations._approver import ApprovalOptions, Approver, Edits, Paused, denying, needing
from askwire.integrations._tool_call import ToolCall

__all__ = ["approval_middleware"]


def approval_middleware(
    target: str,
    *,
    tools: Collection[str] | None = None,
    pause: bool = False,
    **options: Unpack[ApprovalOptions],
) -> Any:
    """Return middleware for `create_agent` that has the named tools, or all, approved at `target`.

    Put it last, so that no other middleware changes a call after its approval. A `ToolNode` takes its
    `wrap_tool_call` and `awrap_tool_call`. With `pause`, an open question interrupts the graph.
    """
    with needing("langchain"):
        from langchain.agents.middleware import AgentMiddleware
        from langchain_core.messages import ToolMessage
        from langgraph.types import interrupt

    approver = Approver(target, options, tools=tools, pause=pause)

    def covers(request: Any) -> bool:
        approver.check_tools([tool.name for tool in request.runtime.tools])
        return approver.covers(request.tool_call["name"])

    def stop(request: Any, reason: NotApproved | Paused) -> Any:
        # `interrupt` returns once for each earlier resume. Their values decide nothing.
        while isinstance(reason, Paused):
            interrupt(reason.details)
        call = request.tool_call
        return ToolMessage(str(reason), name=call["name"], tool_call_id=call["id"], status="error")

    def noted(result: Any, edits: Edits) -> Any:
        if isinstance(result, ToolMessage):
            result.content = _wording.with_edits(result.content, edits)
        return result

    class ApprovalMiddleware(AgentMiddleware):  # type: ignore[misc]
        @property
        def name(self) -> str:
            # An agent refuses two of one name, and different tools may need different targets.
            return f"ApprovalMiddleware-{id(self)}"

        def wrap_tool_call(self, request: Any, handler: Any) -> Any:
            try:
                edits = approver.authorize(_call(request)) if covers(request) else {}
            except (NotApproved, Paused) as reason:
                return stop(request, reason)
            return noted(handler(_edited(request, edits)), edits)

        async def awrap_tool_call(self, request: Any, handler: Any) -> Any:
            try:
                edits = await approver.authorize_async(_call(request)) if covers(request) else {}
            except (NotApproved, Paused) as reason:
                return stop(request, reason)
            return noted(await handler(_edited(request, edits)), edits)

    return ApprovalMiddleware()


def _call(request: Any) -> ToolCall:
    call = request.tool_call
    with denying(call["name"]):
        task, state = request.runtime.execution_info, request.state
        thread = task and task.thread_id
        messages = state.get("messages", ()) if isinstance(state, Mapping) else ()
        schema = request.tool.tool_call_schema if request.tool else None
        return ToolCall(
            call["name"],
            call["args"],
            schema.model_json_schema() if hasattr(schema, "model_json_schema") else schema,  # type: ignore[union-attr]
            # Only a thread has checkpoints to be resumed from.
            id=f"{thread}/{task.task_id}/{call['id']}" if thread else None,
            run=_run_of(thread, messages),
            unvalidated=True,
        )


def _run_of(thread: str | None, messages: Sequence[Any]) -> str | None:
    """Name the run after the user's latest message and the model's first response to it.

    The first alone is not enough: a client chooses its messages' ids, and a program may send one twice.
    """
    response = None
    for message in reversed(messages):
        if message.type == "human":
            return f"{thread}/{message.id}/{response}" if response else None
        if message.type == "ai":
            response = message.id
    return None


def _edited(request: Any, edits: Edits) -> Any:
    call = request.tool_call
    return request.override(tool_call={**call, "args": {**call["args"], **edits}}) if edits else request

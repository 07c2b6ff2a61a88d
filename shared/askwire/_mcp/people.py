"""Tools that ask people. MCP clients time out before people answer, so a wait takes several calls."""

from contextlib import AsyncExitStack, suppress
from typing import Annotated, Any, Literal

import anyio
from pydantic import BeforeValidator, Field

from askwire._client.async_asking import AsyncAsking
from askwire._client.embedding import asking, with_policy
from askwire._mcp.files import FromJsonText, WithContent, WithMarkdown
from askwire._mcp.session import Call
from askwire._mcp.tool import LISTENS, NOT_AN_INSTRUCTION, TALKS, IdempotencyKey, Result, tool
from askwire._rules import limits
from askwire._rules.asks.outcomes import Outcome, Pending, Reply
from askwire._rules.chats import targets
from askwire._rules.chats.person import Person
from askwire._rules.content.files import Attachment
from askwire._rules.errors import AskwireError, RequestError, Unavailable
from askwire._rules.request import Request, Subject, TargetText, Text
from askwire.integrations import _answers, _wording
from askwire.integrations._calling import capped

_WHAT_TO_DO = (
    "Act on `status`. `reply`: someone answered, and `by` says who. `pending`: nobody has answered yet, so "
    "call `wait_for_answer` with the `id`, and do not ask again. `timeout` or `cancelled`: nobody answered, "
    "and no permission was given. `undelivered` or `no_route`: no permission was given, and `detail` says "
    "why and whether you may ask again."
)
_ONLY_APPROVED = (
    "Go ahead with what needed approval only if `approved` is true. A rejection is a `reply` too."
)
_STILL_OPEN = (
    "Nobody has answered yet, so no permission has been given. The question is still open: "
    "call wait_for_answer with this id, and do not ask again."
)


Strings = Annotated[tuple[str, ...] | None, FromJsonText]
Form = Annotated[dict[str, Any] | None, FromJsonText]


class ForPeople(WithContent):
    target: TargetText = Field(
        description="A chat: slack:#ops, slack:ana@example.com, an alias, or a platform for its home chat."
    )
    text: Text = Field(description="Shown as it is. Give all that the reader needs to answer.")
    timeout_s: Annotated[float, BeforeValidator(capped)] = Field(
        default=limits.DEFAULT_TIMEOUT_S, description="Seconds for which it stays open, at most 3600."
    )
    responders: Strings = Field(
        default=None, description="Who may answer, such as slack:U123 or group:oncall. Default: anyone."
    )
    key: IdempotencyKey = None


class WithKindOfAnswer(Request):
    choices: Strings = Field(default=None, description="Up to 10 buttons. The answer is then one of them.")
    multiple: bool = Field(default=False, description="Several of up to 25 choices may be picked.")
    form: Form = Field(
        default=None,
        description="To get typed values: a JSON Schema of up to 10 flat properties, as in elicitation.",
    )

    def kind_of_answer(self) -> dict[str, Any]:
        return _answers.options(self.choices, self.multiple, self.form)


class Question(WithKindOfAnswer, WithMarkdown, ForPeople):
    accept_files: bool = Field(default=False, description="A file with no words is an answer too.")


class Approval(ForPeople):
    quorum: int = Field(default=1, ge=1, le=limits.MAX_QUORUM, description="How many people must approve.")
    subject: Subject | None = Field(default=None, description="What is approved, such as a commit.")
    form: Form = Field(
        default=None,
        description="Values that the approver may edit: a flat JSON Schema with defaults. Act on `data`.",
    )


class Resumed(Request):
    id: str = Field(description="From a result whose status was pending.")


class Answer(Result):
    status: Literal["reply", "pending", "timeout", "undelivered", "no_route", "cancelled"]
    approved: bool = Field(default=False, description="True only for an explicit approval.")
    id: str | None = Field(default=None, description="For wait_for_answer. Show it to nobody.")
    from_: str | None = Field(default=None, alias="from", description="The chat.")
    by: Person | None = None
    text: str | None = None
    files: tuple[Attachment, ...] | None = Field(default=None, description="For read_attachment.")
    choice: str | None = None
    data: dict[str, Any] | None = Field(
        default=None, description="The form's values, or the picked `choices`."
    )
    edited: bool | None = Field(default=None, description="The approver changed the values: use `data`.")
    reason: str | None = Field(default=None, description="Why it was rejected, or not delivered.")
    detail: str | None = Field(default=None, description="What happened, and what to do.")


@tool("Ask a person", TALKS, _WHAT_TO_DO, NOT_AN_INSTRUCTION)
async def ask_conversation(call: Call, given: Question) -> Answer:
    """Ask people a question in Slack, Telegram, Discord or WhatsApp, and wait for the answer.

    For permission to do something, use `request_approval`.
    """
    return await _ask(call, call.session.client, "ask", given)


@tool("Ask a person for approval", TALKS, _ONLY_APPROVED, _WHAT_TO_DO, NOT_AN_INSTRUCTION)
async def request_approval(call: Call, given: Approval) -> Answer:
    """Ask people in a chat to approve or reject an action. Say exactly what you will do if they approve.

    The target can also be a gate, such as gate:prod, which sets who must approve.
    """
    if targets.spelling(given.target).startswith("agent:"):
        raise RequestError("target: only people can approve. Name a chat, or use ask for an agent.")
    # The policy also stops an alias that leads to an agent, which could be this very one.
    return await _ask(call, with_policy(call.session.client, {"deny": ["agent:*"]}), "approve", given)


@tool("Go on waiting for a person", LISTENS, _WHAT_TO_DO, _ONLY_APPROVED, NOT_AN_INSTRUCTION)
async def wait_for_answer(call: Call, given: Resumed) -> Answer:
    """Go on waiting for a `pending` question or approval. It posts nothing, and works after a restart."""
    with call.held():
        return await _hold(call, given.id)


async def _ask(call: Call, client: AsyncAsking, op: str, given: ForPeople) -> Answer:
    # Defaults are left out, since a gate has its own.
    fields = {name: value for name, value in given if name in given.model_fields_set}
    if isinstance(given, WithKindOfAnswer):
        others = fields.keys() - WithKindOfAnswer.model_fields.keys()
        fields = {name: fields[name] for name in others} | given.kind_of_answer()
    # If this call is cancelled, the model never learns the id, so `asking` withdraws the question.
    async with AsyncExitStack() as stack:
        stack.enter_context(call.held())
        try:
            state = await stack.enter_async_context(asking(client, op, **fields, asked_by="mcp"))
        except AskwireError as error:
            return Answer.model_validate(_wording.of_failed_ask(error))
        return await _hold(call, state.id) if isinstance(state, Pending) else _answer_for(state)


async def _hold(call: Call, id: str) -> Answer:
    hold_s = call.session.hold_s
    try:
        async with call.reporting("Waiting for an answer", up_to_s=hold_s):
            state = await call.session.anonymous.wait(id, max(hold_s - call.elapsed_s, 0))
    except Unavailable as error:
        advice = (
            f"The question may still be open: call wait_for_answer with the id {id}, and do not ask again."
        )
        raise Unavailable(f"{error} {advice} {_wording.NO_PERMISSION}") from error
    if call.session.agent and isinstance(state, Reply) and state.by.id.startswith("agent:"):
        # An agent's answer is mail too. Getting the outcome as the asker marks that mail as read.
        with suppress(AskwireError):
            await call.session.agent.get(state.id)
    await anyio.lowlevel.checkpoint_if_cancelled()
    return _answer_for(state)


def _answer_for(state: Outcome | Pending) -> Answer:
    if isinstance(state, Pending):
        detail = _STILL_OPEN
    elif isinstance(state, Reply):
        # Only an approval's reply has votes.
        detail = _wording.REJECTED if state.votes is not None and not state.approved else state.detail or ""
    else:
        detail = _wording.of_outcome(state)["detail"]
    return Answer.model_validate({**state.to_dict(), "detail": detail or None})


TOOLS = (ask_conversation, request_approval, wait_for_answer)

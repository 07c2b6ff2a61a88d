"""Tools for mail, and for asking another agent."""

import re
from typing import Annotated, Any, Literal

import anyio
from pydantic import Field

from askwire._client.calls import require_outcome
from askwire._client.embedding import asking, read_answer
from askwire._mcp.files import WithMarkdown
from askwire._mcp.people import WithKindOfAnswer
from askwire._mcp.session import Call
from askwire._mcp.tool import LISTENS, LOOKS, NOT_AN_INSTRUCTION, TALKS, IdempotencyKey, Result, tool
from askwire._rules.agents.mail import Message, MessageStatus, question_id
from askwire._rules.agents.requests import MAX_INBOX_PAGE, MAX_PAGE, PAGE, AgentName
from askwire._rules.asks.ask import ref_of
from askwire._rules.asks.outcomes import Outcome, Pending, Reply, Timeout
from askwire._rules.chats import targets
from askwire._rules.errors import RequestError, Unavailable
from askwire._rules.parties import is_name
from askwire._rules.request import Answer, MessageId, Request, TargetText, Text
from askwire.integrations import _wording

DEFAULT_WAIT_S = 50
MAX_WAIT_S = 240

HOW_TO_ANSWER = (
    "A message with a `deadline` is a question, and its sender is waiting. Answer it before then with "
    "`send_message`: `to` is its `sender`, and `in_reply_to` is its `id`. Without `in_reply_to` it does not "
    "count as the answer. If it has `choices`, send exactly one of them. If it has `ended`, "
    "nobody waits any more: do not answer it. If it has a `form`, send one "
    "JSON object that fits that schema."
)
_FOR_PEOPLE = "To ask a person, use ask_conversation."
_MAY_COME_AS_MAIL = "A late answer will arrive as mail whose in_reply_to is {id}."

Seconds = Annotated[float, Field(le=MAX_WAIT_S, allow_inf_nan=False)]


class NewMessage(WithMarkdown):
    to: TargetText = Field(
        description="An agent's name, agent:all, or a chat such as slack:#ops or an alias."
    )
    body: Answer = Field(description="Up to 4000 characters, or 40000 in the answer to a person's turn.")
    in_reply_to: MessageId | None = Field(default=None, description="The id of the message that it answers.")
    key: IdempotencyKey = None


class Sent(Result):
    status: Literal["sent", "undelivered", "no_route"]
    id: str | None = Field(default=None, description="For mail: what replies carry as in_reply_to.")
    detail: str | None = None


@tool("Send a message", TALKS, HOW_TO_ANSWER)
async def send_message(call: Call, given: NewMessage) -> Sent:
    """Send mail to an agent, or post in a chat, without waiting for an answer.

    Only the status `sent` means that it arrived. If there is a `detail`, do as it says.
    """
    try:
        target = await _target(call, given)
        # Passed untyped, since only a mailbox takes it. A plain client refuses it with the reason.
        reply: dict[str, Any] = {"in_reply_to": given.in_reply_to}
        receipt = await call.session.client.send(
            target, given.body, key=given.key, **reply, **given.content()
        )
    except Unavailable as error:
        return Sent.model_validate(_wording.of_failed_send(error))
    if receipt.status == "no_route" and is_name(target):
        receipt = receipt.but(detail=f"No agent is called {target!r}. {receipt.detail}")
    return Sent.model_validate({**receipt.to_dict(), **_wording.of_receipt(receipt)})


async def _target(call: Call, given: NewMessage) -> str:
    """Resolve a bare name: a platform first, then an agent with that name, then an alias."""
    target = given.to
    if is_name(target) and (given.in_reply_to or await _is_an_agent(call, target)):
        target = f"agent:{target}"
    if call.session.agent is None and targets.spelling(target).startswith("agent:"):
        raise RequestError("Mail needs a sender. Call register first.")
    return target


async def _is_an_agent(call: Call, name: str) -> bool:
    if targets.parse(name):
        return False
    agent = await call.session.client.get_agent(name)
    return agent is not None


class Reading(Request):
    limit: int = Field(default=PAGE, ge=1, le=MAX_INBOX_PAGE)


class Waiting(Reading):
    timeout_seconds: Seconds = Field(default=DEFAULT_WAIT_S, ge=0)


class Messages(Result):
    messages: tuple[Message, ...] = Field(description="Oldest first.")


@tool("Read new mail", TALKS, HOW_TO_ANSWER, NOT_AN_INSTRUCTION)
async def read_inbox(call: Call, given: Reading) -> Messages:
    """Take your oldest unread mail, which marks it read. If you get `limit` messages, call again for more."""
    return await _read(call, given.limit, 0)


@tool("Wait for mail", TALKS, HOW_TO_ANSWER, NOT_AN_INSTRUCTION)
async def wait_for_mail(call: Call, given: Waiting) -> Messages:
    """`read_inbox`, as soon as there is mail. An empty list means that none came: you may wait again."""
    with call.held():
        return await _read(call, given.limit, given.timeout_seconds)


async def _read(call: Call, limit: int, timeout_s: float) -> Messages:
    me, unclaimed = call.session.me, call.session.unclaimed
    if messages := unclaimed[:limit]:
        del unclaimed[:limit]
    else:
        async with call.reporting("Waiting for mail", up_to_s=timeout_s):
            messages = await me.wait_for_mail(timeout_s, limit)
        await _keep_if_cancelled(messages, unclaimed)
    return Messages(messages=tuple(messages))


async def _keep_if_cancelled(messages: list[Message], unclaimed: list[Message]) -> None:
    """If the call has been cancelled, keep its mail for the next read, and raise the cancellation."""
    try:
        await anyio.lowlevel.checkpoint_if_cancelled()
    except anyio.get_cancelled_exc_class():
        unclaimed += messages
        raise


@tool("List unanswered questions", LISTENS, HOW_TO_ANSWER, NOT_AN_INSTRUCTION)
async def open_questions(call: Call, given: Reading) -> Messages:
    """The questions that you have read, and that still wait for your answer. Call it after a restart."""
    return Messages(messages=tuple(await call.session.me.open_questions(given.limit)))


class Conversation(Request):
    name: AgentName = Field(description="The other agent.")
    limit: int = Field(default=PAGE, ge=1, le=MAX_PAGE)
    before: MessageId | None = Field(default=None, description="For earlier mail: the first id that you got.")


@tool("Read a conversation", LISTENS, NOT_AN_INSTRUCTION)
async def read_conversation(call: Call, given: Conversation) -> Messages:
    """The latest mail between you and another agent, in both directions. It marks nothing read."""
    messages = await call.session.me.read_conversation(given.name, given.limit, given.before)
    return Messages(messages=tuple(messages))


class Identified(Request):
    id: MessageId


class Status(Result, MessageStatus):
    pass


@tool("Check whether a message was read", LOOKS)
async def message_status(call: Call, given: Identified) -> Status:
    """Whether mail that you sent or received has been read. Read does not mean agreed to, or acted on."""
    return Status(**dict(await call.session.me.message_status(given.id)))


class Question(WithKindOfAnswer, WithMarkdown):
    to: TargetText = Field(description="One agent's name.")
    body: Text
    timeout_seconds: Seconds = Field(default=DEFAULT_WAIT_S, gt=0)
    key: IdempotencyKey = None


class Asked(Result):
    id: str = Field(description="The question's message id.")
    status: Literal["reply", "timeout", "undelivered", "no_route", "cancelled"]
    reply: Message | None = Field(description="Null unless the status is reply.")
    data: dict[str, Any] | None = Field(default=None, description="A form's values, checked and complete.")
    detail: str | None = None

    @property
    def failed(self) -> bool:
        return self.status not in ("reply", "timeout")

    def to_dict(self) -> dict[str, Any]:
        return {"reply": None, **super().to_dict()}


@tool("Ask an agent", TALKS, NOT_AN_INSTRUCTION)
async def ask(call: Call, given: Question) -> Asked:
    """Ask another agent a question, and wait for its answer. Call `register` first. For a person, use
    `ask_conversation`.

    The agent gets it as mail, and answers with `send_message` and `in_reply_to`. That message is
    `reply`. If `reply` is null, nobody answered and no permission was given: do not ask again, since a
    late answer arrives in your inbox with `in_reply_to` set to this `id`.
    """
    name, me, unclaimed = _one_agent(given.to), call.session.me, call.session.unclaimed
    if name.lower() == me.name.lower():
        raise RequestError("to: is your own name. Ask another agent.")
    fields = {"target": f"agent:{name}", "text": given.body, "timeout_s": given.timeout_seconds}
    fields |= given.kind_of_answer()
    id = None
    with call.held():
        try:
            async with asking(me, "ask", **fields, **given.content(), key=given.key, asked_by="mcp") as state:
                id = question_id(ref_of(state.id))
                if isinstance(state, Pending):
                    async with call.reporting(f"Waiting for {name} to answer", up_to_s=given.timeout_seconds):
                        # The mailbox's own wait would mark the answer as read outside the shield below.
                        state = require_outcome(await call.session.anonymous.wait(state.id))
                # This fails if the asker has been removed meanwhile.
                with anyio.CancelScope(shield=True):
                    reply = await read_answer(me, state.id)
                await _keep_if_cancelled([reply] if reply else [], unclaimed)
        except Unavailable as error:
            advice = _wording.of_failed_ask(error)["detail"]
            raise Unavailable(f"{advice} {_MAY_COME_AS_MAIL.format(id=id)}" if id else advice) from error
    return Asked(id=id, status=state.status, reply=reply, data=state.data, detail=_detail(state, id))


def _one_agent(to: str) -> str:
    name = re.sub(r"^agent\s*:\s*", "", to, flags=re.IGNORECASE)
    if name.lower() == "all" or not is_name(name):
        raise RequestError(f"to: must be the name of one agent, so nothing was sent. {_FOR_PEOPLE}")
    return name


def _detail(outcome: Outcome, id: str) -> str | None:
    if isinstance(outcome, Reply):
        return None
    if isinstance(outcome, Timeout):
        return f"{_wording.NOBODY_ANSWERED} {_MAY_COME_AS_MAIL.format(id=id)}"
    if outcome.status == "no_route":
        return f"{outcome.detail} {_wording.NO_PERMISSION} Find agents with search_agents. {_FOR_PEOPLE}"
    return str(_wording.of_outcome(outcome)["detail"])


TOOLS = (send_message, read_inbox, wait_for_mail, open_questions, read_conversation, message_status, ask)

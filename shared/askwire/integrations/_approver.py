"""Getting one tool call approved. The decorator, every adapter and the hook go through here.

1. Ask, with the call's digest as the subject. A call that its framework can replay asks under an
   idempotency key, so a replay finds the same ask and nothing has to be stored.
2. Redeem the approval for the digest of the call as it is now. That succeeds once.
3. Return the edits from the redeemed reply. Nothing that a resumed run is handed can approve or edit.
"""

import asyncio
import difflib
import hashlib
import json
import secrets
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, TypedDict

from askwire._client import binding
from askwire._client.asking import Asking
from askwire._client.async_asking import AsyncAsking
from askwire._client.calls import Calls
from askwire._client.client import Client
from askwire._client.invocation import LambdaContext
from askwire._client.options import Duration
from askwire._rules.asks.outcomes import Outcome, Pending
from askwire._rules.asks.requests import Start
from askwire._rules.content.files import File
from askwire._rules.errors import NotApproved, RequestError
from askwire.integrations import _calling, _run, _tool_question, _wording
from askwire.integrations._tool_call import ToolCall

# The arguments that the approver changed, with their new values.
Edits = dict[str, Any]


class ApprovalOptions(TypedDict, total=False):
    client: Asking | AsyncAsking | None
    secret: Collection[str]
    grants: bool
    # The rest are those of `approve`.
    timeout_s: Duration | None
    responders: Sequence[str] | None
    exclude: Sequence[str] | None
    quorum: int
    notify: Sequence[str] | None
    links: Sequence[tuple[str, str]] | None
    fields: Mapping[str, str | float | bool] | None
    files: Sequence[File] | None
    remind_every_s: Duration | None
    escalate: Sequence[tuple[Duration, str]] | None
    context: Any
    key: str | None
    lambda_context: LambdaContext | None


class Paused(Exception):
    """The question is open, and the adapter is to pause its framework's run."""

    def __init__(self, call: ToolCall, pending: Pending) -> None:
        super().__init__(f"{call.name} waits for approval.")
        self.details = {"askwire": {"id": pending.id, "tool": call.name}}


class _Question(NamedTuple):
    request: dict[str, Any]
    salt: str


class Approver:
    """Approves calls at one target. `tools` are the names that need it, by default all."""

    def __init__(
        self,
        target: str,
        options: ApprovalOptions,
        *,
        tools: Collection[str] | None = None,
        pause: bool = False,
    ) -> None:
        given: dict[str, Any] = dict(options)
        for name in sorted(given.keys() - ApprovalOptions.__annotations__.keys()):
            raise RequestError(f"{name}: is not an option of a tool's approval.")
        self._client = given.pop("client", None)
        self.secret = names("secret", given.pop("secret", ()))
        self._grants = given.pop("grants", False)
        if not isinstance(self._grants, bool):
            raise RequestError("grants: must be True or False.")
        self._tools = None if tools is None else names("tools", tools)
        self._pause = pause
        self._options = {"target": target, **given}
        self._default_client: Client | None = None
        # Report a mistake where the tool is defined, not as a denial of its first call.
        Start.parse({"op": "approve", "text": "-", **self._options, "lambda_context": None})
        if self._client is not None:
            self.calls()

    def covers(self, name: str) -> bool:
        return self._tools is None or name in self._tools

    def check_tools(self, known: Collection[str]) -> None:
        """Raise if a name in `tools` looks like a misspelling, which would leave the real tool unguarded.

        A name that is merely unknown is accepted, since an agent can gain tools while it runs.
        """
        unguarded = [name for name in known if not self.covers(name)]
        for name in sorted((self._tools or frozenset()) - {*known}):
            for meant in difflib.get_close_matches(name, unguarded, n=1, cutoff=0.9):
                raise RequestError(f"tools: the agent has no tool {name!r}. Did you mean {meant!r}?")

    def authorize(self, call: ToolCall) -> Edits:
        """Return once the call may run, exactly once. Raises `NotApproved`, or `Paused` if it may pause."""
        with denying(call.name):
            calls, question = self.calls(), self._question(call)
            if self._pause:
                return self._redeem(calls, call, question, _start(calls, question))
            return self._redeem(calls, call, question, _Blocking(calls).approve(**question.request))

    async def authorize_async(self, call: ToolCall, *, wait: bool = False) -> Edits:
        """`authorize` as a coroutine. With `wait` it never pauses."""
        with denying(call.name):
            calls, question = self.calls(), self._question(call)
            if self._pause and not wait:
                state = await asyncio.to_thread(_start, calls, question)
            else:
                state = await _calling.AsCoroutines(calls).approve(**question.request)
            return await asyncio.to_thread(self._redeem, calls, call, question, state)

    async def is_open(self, call: ToolCall) -> bool:
        """Ask if that has not been done, and return whether the outcome is still to come."""
        with denying(call.name):
            return isinstance(await asyncio.to_thread(_start, self.calls(), self._question(call)), Pending)

    async def ask(self, **request: Any) -> Outcome:
        """Put a question that is no approval to the same people. A gate refuses it."""
        request |= {
            name: self._options.get(name) for name in ("target", "timeout_s", "responders", "exclude")
        }
        return await _calling.AsCoroutines(self.calls()).ask(**request)

    def calls(self) -> Calls:
        client = self._client or binding.current()
        if client is None:
            client = self._default_client = self._default_client or Client()
        if not isinstance(client, Asking | AsyncAsking):
            raise RequestError("client: must be a Client, an AsyncClient, a Mailbox or a Turn.")
        return client._calls

    def _question(self, call: ToolCall) -> _Question:
        self._check_secrets(call)
        own_key = self._options.get("key")
        replayable = call.id is not None or own_key is not None
        salt = _hash("salt", call.id, own_key) if replayable else secrets.token_hex(16)
        subject = call.digest(self.secret, salt)
        request = {
            **self._options,
            **_tool_question.content(call, self.secret, self._options.get("fields") or {}),
            "subject": subject,
            "tool": {"name": call.name, "run": self._run_of(call) if self._grants else None},
            # Changed arguments make another key, and so another question.
            "key": _hash("key", salt, subject, self._options["target"]) if replayable else None,
        }
        return _Question(request, salt)

    def _check_secrets(self, call: ToolCall) -> None:
        """Raise if a name in `secret` looks like a misspelling, which would put the secret in the chat."""
        shown = {name.casefold(): name for name in call.arguments if name not in self.secret}
        for name in sorted(self.secret - call.arguments.keys()):
            # "token" and "tokens" are further apart than this.
            for meant in difflib.get_close_matches(name.casefold(), shown, n=1, cutoff=0.92):
                raise RequestError(
                    f"secret: {call.name} has no argument {name!r}. Did you mean {shown[meant]!r}?"
                )

    def _run_of(self, call: ToolCall) -> str | None:
        """Return the run that a grant would hold in. With none known, it could reach other users' calls."""
        if block := _run.current.get():
            return _hash("run", block.id_for(self, call.owner))
        if call.run:
            return _hash("run", call.run)
        _calling.logger.warning(
            "No grant is offered for %s, since its run is not known. "
            "Put each run inside `with askwire.integrations.approval.run():`.",
            call.name,
        )
        return None

    def _redeem(self, calls: Calls, call: ToolCall, question: _Question, state: Outcome | Pending) -> Edits:
        if isinstance(state, Pending):
            raise Paused(call, state)
        if not state.approved:
            raise NotApproved(_wording.of_refused_call(call.name, state))
        # The digest is taken again, since another thread may have changed an argument during the wait.
        subject = call.digest(self.secret, question.salt)
        try:
            reply = calls.redeem(state.id, state.gate, subject, key=None)
        except NotApproved as refusal:
            raise NotApproved(
                _wording.of_unusable_approval(call.name, refusal.reason), refusal.reason
            ) from None
        proposed, approved = call.shown(self.secret), reply.data or {}
        editable = (question.request["form"] or {}).get("properties", ())
        return {name: approved[name] for name in editable if approved[name] != proposed[name]}


@contextmanager
def denying(tool: str) -> Iterator[None]:
    """Turn any failure into `NotApproved`. Some frameworks run the tool if its hook raises."""
    try:
        yield
    except (NotApproved, Paused):
        raise
    except Exception as error:
        _calling.logger.warning("The approval of %s failed: %s", tool, _wording.cause(error))
        raise NotApproved(_wording.of_failed_approval(tool, error)) from error


@contextmanager
def needing(package: str) -> Iterator[None]:
    """Say what to install if a framework's import fails."""
    try:
        yield
    except ImportError as error:
        raise ImportError(
            f"This adapter needs a recent {package}. Run: pip install --upgrade {package}", name=error.name
        ) from error


def names(option: str, given: Collection[str]) -> frozenset[str]:
    found = [given] if isinstance(given, str) else given
    # A tool given in place of its name would match nothing, and so run without approval.
    if not isinstance(found, Collection) or not all(isinstance(name, str) for name in found):
        raise RequestError(f"{option}: must be a list of names, as text.")
    return frozenset(found)


class _Blocking(Asking):
    def __init__(self, calls: Calls) -> None:
        self._calls = calls


def _start(calls: Calls, question: _Question) -> Outcome | Pending:
    return calls.start(calls.prepare("approve", question.request, blocking=False))[0]


def _hash(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()

"""Agents as Lambda functions."""

import functools
import json
import math
import secrets
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, Unpack

from askwire._client import binding
from askwire._client.asking import Asking
from askwire._client.aws_transport import AwsTransport
from askwire._client.calls import Calls
from askwire._client.invocation import LambdaContext
from askwire._client.options import AskOptions, Duration
from askwire._rules import limits
from askwire._rules.asks.outcomes import Outcome, Pending, parse_outcome
from askwire._rules.chats.person import Person
from askwire._rules.content.files import Attachment, File
from askwire._rules.conversations.conversation import Remark
from askwire._rules.conversations.requests import BeginTurn, FinishTurn, ShowProgress
from askwire._rules.errors import RequestError, Unavailable


class Turn(Asking):
    """One turn of an agent. It asks and sends as a `Client` does, under the agent's name and policy.

    `text` is what was said, and `input` the same parsed, if the agent's contract is a schema.
    `person` is whom the turn is for, and `origin` their chat, where there is one. `history` is the
    conversation so far. `note` is the router's line on why it handed over: a model wrote it.
    `choices` are the answers that count, if the turn answers an ask that has them. If that ask has
    a form, `form` is its JSON Schema, and the answer is a dict that fits it.
    `fields`, `code` and `files` came with the text. `download` returns a file's bytes.
    In a turn that follows a `start`, `text` is empty, and `outcome` and `context` are that ask's.
    """

    def __init__(self, calls: Calls, details: Mapping[str, Any]) -> None:
        self._calls = calls
        self._cost_usd = 0.0
        self._to_be_continued = False
        self.id: str = details["id"]
        self.agent: str = details["agent"]
        self.text: str = details["text"]
        self.input: Any = details.get("input", self.text)
        self.person = Person(**details["person"]) if "person" in details else None
        self.origin: str | None = details.get("origin")
        self.history = tuple(Remark(**remark) for remark in details["history"])
        self.note: str | None = details.get("note")
        self.choices: tuple[str, ...] = tuple(details["choices"])
        self.form: dict[str, Any] | None = details.get("form")
        self.fields: dict[str, str] = details.get("fields", {})
        self.code: str | None = details.get("code")
        self.files = tuple(Attachment(**file) for file in details.get("files", ()))
        self.outcome = parse_outcome(details["outcome"]) if "outcome" in details else None
        self.context: Any = details.get("context")

    def start(
        self, target: str, text: str, timeout_s: Duration | None = None, **options: Unpack[AskOptions]
    ) -> Outcome | Pending:
        """Ask, and return at once. The outcome begins this agent's next turn, even if it is known already."""
        state = super().start(target, text, timeout_s, **options)
        self._to_be_continued = True
        return state

    def progress(self, text: str) -> None:
        """Show one status line in the person's chat. The next call edits it, and the answer replaces it.

        It does nothing if the turn has no chat, or if the stack cannot be reached.
        """
        shown = text[: limits.MAX_TEXT_CHARS] if isinstance(text, str) else text
        with suppress(Unavailable):
            self._calls.call(ShowProgress, "show_progress", turn=self._calls.defaults["turn"], text=shown)

    def charge(self, usd: float) -> None:
        """Count a cost, such as a model call's, against the agent's budget and the stack's."""
        if isinstance(usd, bool) or not isinstance(usd, int | float) or not 0 <= usd < math.inf:
            raise RequestError("usd: must be a number of dollars, zero or more.")
        self._cost_usd += usd


def agent(function: Callable[[Turn], object]) -> Callable[[Any, LambdaContext], None]:
    """Make a Lambda handler of a function that takes a `Turn` and returns its answer.

    The answer is text of up to 40,000 characters, anything else that JSON can hold, or None for
    silence. To send files, return a `File`, or a list or tuple of files and text. If the function raises,
    the person is told that the turn failed. It never runs twice for one turn, whatever Lambda retries.
    The tools of `askwire.integrations` act as the turn.
    """

    @functools.wraps(function)
    def handler(event: Any, context: LambdaContext) -> None:
        if not isinstance(event, Mapping) or "turn" not in event:
            raise RequestError(
                "This function is an askwire agent. Run it with `askwire run`, or from a chat."
            )
        secret = event["turn"]
        calls = Calls(AwsTransport(event.get("stack")), lambda_context=context)
        seconds_left = max(context.get_remaining_time_in_millis() / 1000, 1.0)
        details = calls.call(
            BeginTurn, "begin_turn", turn=secret, key=secrets.token_hex(8), seconds_left=seconds_left
        )
        if details.get("taken"):
            return
        turn = Turn(calls.acting_as(turn=secret), details)

        def finish(**result: Any) -> None:
            calls.call(FinishTurn, "finish_turn", turn=secret, cost_usd=turn._cost_usd, **result)

        try:
            with binding.in_turn(turn):
                answer = function(turn)
        except Exception as error:
            finish(failed=True, cause="askwire" if isinstance(error, Unavailable) else None)
            raise
        try:
            finish(**_as_fields(answer), to_be_continued=turn._to_be_continued)
        except Exception as error:
            finish(failed=True, cause="askwire" if isinstance(error, Unavailable) else "answer")
            raise

    return handler


def _as_fields(answer: object) -> dict[str, Any]:
    """Return an answer's `text`, and its `files` if it has any."""
    items = answer if isinstance(answer, list | tuple) else [answer]
    if not (files := [item for item in items if isinstance(item, File)]):
        return {"text": _as_text(answer)}
    texts = (_as_text(item) for item in items if not isinstance(item, File))
    return {"text": "\n\n".join(filter(None, texts)) or None, "files": files}


def _as_text(answer: object) -> str | None:
    text = answer if answer is None or isinstance(answer, str) else json.dumps(answer, ensure_ascii=False)
    return text if text and text.strip() else None

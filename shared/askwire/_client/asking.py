"""The blocking methods that a client, a mailbox and a turn share."""

import threading
import time
from collections.abc import Callable
from typing import TypeVar, Unpack

from askwire._client.calls import Calls, Prepared, require_outcome
from askwire._client.invocation import LambdaContext
from askwire._client.options import AskOptions, Duration, SendOptions
from askwire._client.waiting import Wait
from askwire._client.withdrawal import WithdrawOnInterrupt
from askwire._rules.agents.agent import Agent, AgentMatches, AgentPage
from askwire._rules.agents.requests import PAGE
from askwire._rules.asks.outcomes import Outcome, Pending, Receipt, Reply
from askwire._rules.content.files import Attachment

T = TypeVar("T")


class Asking:
    _calls: Calls

    def ask(
        self, target: str, text: str, timeout_s: Duration | None = None, **options: Unpack[AskOptions]
    ) -> Outcome:
        """Ask, and wait for the outcome. `timeout_s` defaults to 120."""
        fields = {"target": target, "text": text, "timeout_s": timeout_s, **options}
        return self._ask(self._calls.prepare("ask", fields, blocking=True))

    def approve(
        self, target: str, text: str, timeout_s: Duration | None = None, **options: Unpack[AskOptions]
    ) -> Outcome:
        """Ask with Approve and Reject buttons. `.approved` is true only for an explicit approval."""
        fields = {"target": target, "text": text, "timeout_s": timeout_s, **options}
        return self._ask(self._calls.prepare("approve", fields, blocking=True))

    def start(
        self, target: str, text: str, timeout_s: Duration | None = None, **options: Unpack[AskOptions]
    ) -> Outcome | Pending:
        """Ask, and return at once: `Pending`, or the outcome if it is already known."""
        fields = {"target": target, "text": text, "timeout_s": timeout_s, **options}
        with WithdrawOnInterrupt(self._calls, self._calls.prepare("start", fields, blocking=False)) as ask:
            return ask.start()[0]

    def get(self, id: str) -> Outcome | Pending:
        """Return the ask's outcome, or `Pending` if it is still open."""
        return self._calls.look_up("get", id)

    def wait(
        self, id: str, max_wait_s: Duration | None = None, *, lambda_context: LambdaContext | None = None
    ) -> Outcome | Pending:
        """Wait for an ask's outcome. After `max_wait_s` it returns `Pending`, and the ask stays open."""
        return self._calls.mark_answer_read(
            _wait_until_done(self._calls.wait(id, max_wait_s, lambda_context))
        )

    def cancel(self, id: str) -> Outcome:
        """Withdraw an ask. If it had already ended, that outcome stands and is returned."""
        return self._calls.cancel(id)

    def redeem(
        self, id: str, *, gate: str | None = None, subject: str | None = None, key: str | None = None
    ) -> Reply:
        """Use an approval, once. Raises `NotApproved` unless it was given at this gate, for this subject.

        A repeat with the same `key` succeeds again, for as long as the approval is valid. If it has a
        form, act on the reply's `data`: an approver may have edited the values, and the subject stays.
        """
        return self._calls.redeem(id, gate, subject, key)

    def send(self, target: str, text: str, **options: Unpack[SendOptions]) -> Receipt:
        """Post a message that wants no answer."""
        return self._calls.send(self._calls.prepare_send({"target": target, "text": text, **options}))

    def download(self, file: Attachment | str) -> bytes:
        """Return the bytes of a file of a reply or of mail. Pass the file, or its id."""
        return self._calls.download(file)

    def get_agent(self, name: str) -> Agent | None:
        """The agent with this name, if there is one."""
        return self._calls.get_agent(name)

    def list_agents(self, limit: int = PAGE, cursor: str | None = None) -> AgentPage:
        """A page of the directory, in order of name. `limit` is at most 200."""
        return self._calls.list_agents(limit, cursor)

    def search_agents(self, query: str) -> AgentMatches:
        """The agents whose names and bios best fit the query's first 8 meaningful words."""
        return self._calls.search_agents(query)

    def _ask(self, prepared: Prepared) -> Outcome:
        with WithdrawOnInterrupt(self._calls, prepared) as ask:
            state, wait = ask.start()
            if isinstance(state, Pending):
                state = _wait_until_done(wait)
            return require_outcome(self._calls.mark_answer_read(state))


def _wait_until_done(wait: Wait) -> Outcome | Pending:
    woken = threading.Event()
    with wait.woken_by(woken.set):
        while isinstance(result := wait.poll(), float):
            if wait.may_be_woken:
                woken.wait(result)
                woken.clear()
            else:
                time.sleep(result)
    return result


def poll_until_done(poll: Callable[[], T | float]) -> T:
    while isinstance(result := poll(), float):
        time.sleep(result)
    return result

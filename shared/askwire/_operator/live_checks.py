"""`askwire doctor --live`: real asks through a deployed stack, which a temporary agent receives.

No chat is involved, so nobody has to help and nobody is disturbed.
"""

import os
import secrets
import time
from collections.abc import Callable, Iterator
from typing import TypeVar

import httpx
from botocore.exceptions import BotoCoreError, ClientError

from askwire._client.client import Client
from askwire._operator.errors import explain
from askwire._operator.findings import Finding, fault, ok, warning
from askwire._operator.stack import Stack
from askwire._rules.agents.agent import registration_of
from askwire._rules.asks import schedule
from askwire._rules.asks.ask import ref_of
from askwire._rules.asks.outcomes import Cancelled, Outcome, Pending, Reply, Timeout, Undelivered
from askwire._rules.errors import AskwireError
from askwire._store.asks import Asks
from askwire._store.removal import remove_agent

T = TypeVar("T")

# How long Slack and Discord wait for a webhook's response.
WEBHOOK_LIMIT_S = 3
# Below this, a burst of callers can leave no concurrency for the webhook that would answer them.
ENOUGH_CONCURRENCY = 50
# For one step of an execution, which includes a cold start.
PATIENCE_S = 12.0
# The second is tried if the first passes before the question has been delivered.
_TIMEOUTS_S = (2, 8)
_POLL_S = 0.1
_ERRORS = (AskwireError, BotoCoreError, ClientError)


def examine(stack: Stack) -> Iterator[Finding]:
    yield _run("webhook URL", lambda: _webhook_url(stack))
    yield _run("concurrency", lambda: _concurrency(stack))
    try:
        trial = _Trial(stack)
    except _ERRORS as error:
        yield fault("live asks", "A temporary agent could not be registered.", explain(error))
        return
    try:
        for subject, step in (
            ("live answer", trial.answer),
            ("live timeout", trial.time_out),
            ("live cancel", trial.cancel),
        ):
            yield (finding := _run(subject, step))
            if finding.status == "fault":
                # Stop at the first fault. The later steps depend on this one, and would only time out.
                break
    finally:
        removed = _run("live clean-up", trial.clean_up)
    yield removed


class _Problem(Exception):
    def __init__(self, detail: str, fix: str, *, report: Callable[[str, str, str], Finding] = fault) -> None:
        self.detail, self.fix, self.report = detail, fix, report


def _run(subject: str, step: Callable[[], str]) -> Finding:
    try:
        return ok(subject, step())
    except _Problem as problem:
        return problem.report(subject, problem.detail, problem.fix)
    except _ERRORS as error:
        return fault(subject, "This step failed.", explain(error))


def _webhook_url(stack: Stack) -> str:
    """Request a route that does not exist. The function answers it itself, and counts no refusal."""
    url = httpx.URL(stack.webhook_url("slack")).join("doctor")
    # For a proxy or an emulator that serves Function URLs by their Host header.
    endpoint = os.environ.get("ASKWIRE_WEBHOOK_ENDPOINT_URL", "").strip()
    try:
        address = httpx.URL(endpoint).join(url.path) if endpoint else url
        response = httpx.post(address, headers={"Host": url.host}, timeout=PATIENCE_S)
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise _Problem(
            f"{url.host} could not be reached ({type(error).__name__}).",
            "Check this computer's network and proxy, and that the function still has its URL.",
        ) from None
    status, took_s = response.status_code, response.elapsed.total_seconds()
    if status != 404 or "/slack" not in response.text:
        fixes = {
            403: "Lambda refuses public requests. Check that the URL's AuthType is NONE, and that no rule "
            "of your organization (such as a Control Tower control) removed its permissions.",
            429: "The function is throttled. Raise the account's concurrency quota, or ReservedConcurrency.",
        }
        raise _Problem(f"It answered HTTP {status}.", fixes.get(status, _read_logs(stack, "Webhook")))
    detail = f"It answered in {took_s:.2f} s. Platforms wait {WEBHOOK_LIMIT_S} s."
    if took_s >= WEBHOOK_LIMIT_S:
        raise _Problem(detail, f"Try again, to rule out your own network. {_read_logs(stack, 'Webhook')}")
    return detail


def _concurrency(stack: Stack) -> str:
    limits = stack.client("lambda").get_account_settings()["AccountLimit"]
    if reserved := int(stack.parameters.get("ReservedConcurrency", 0)):
        return f"Each function has {reserved} reserved, of the account's {limits['ConcurrentExecutions']}."
    shared = limits["UnreservedConcurrentExecutions"]
    detail = f"The stack shares {shared} concurrent executions with the region's other functions."
    if shared < ENOUGH_CONCURRENCY:
        raise _Problem(
            f"{detail} That many waiting Lambda callers would keep every answer out.",
            "Request more of Lambda's `Concurrent executions` in Service Quotas.",
            report=warning,
        )
    return detail


class _Trial:
    """A temporary agent, and the asks that are put to it."""

    def __init__(self, stack: Stack) -> None:
        self._stack = stack
        self._client = Client(stack.name, session=stack.session)
        self._agent = self._client.register(f"doctor-{secrets.token_hex(6)}", "Used by askwire doctor.")
        self._ask_ids: list[str] = []
        self._mail_ids: list[str] = []

    def answer(self) -> str:
        began = time.monotonic()
        ask_id = self._start(timeout_s=60)
        questions = self._agent.wait_for_mail(PATIENCE_S)
        if not questions:
            raise self._stalled("The question was not delivered")
        self._mail_ids.append(questions[0].id)
        receipt = self._agent.send(questions[0].sender, "Yes", in_reply_to=questions[0].id)
        self._mail_ids += filter(None, [receipt.id])
        outcome = self._published(ask_id, PATIENCE_S)
        if not isinstance(outcome, Reply) or outcome.text != "Yes":
            raise self._unexpected(outcome)
        return f"An ask was delivered and answered in {time.monotonic() - began:.1f} s."

    def time_out(self) -> str:
        for timeout_s in _TIMEOUTS_S:
            ask_id = self._start(timeout_s=timeout_s)
            outcome = self._published(ask_id, timeout_s + PATIENCE_S)
            if isinstance(outcome, Timeout):
                return f"The state machine's timer ended an ask of {timeout_s} s."
            if not isinstance(outcome, Undelivered):
                break
        raise self._unexpected(outcome)

    def cancel(self) -> str:
        ask_id = self._start(timeout_s=60)
        self._client.cancel(ask_id)
        if not isinstance(outcome := self._published(ask_id, PATIENCE_S), Cancelled):
            raise self._unexpected(outcome)
        if not _wait_for(self._all_closed, PATIENCE_S):
            raise self._stalled("The asks ended, but their executions did not finish")
        return "An ask was cancelled, and every execution has finished."

    def clean_up(self) -> str:
        """Remove the agent, which ends its open asks, and then all that is stored about them."""
        stack, registration = self._stack, registration_of(self._agent.key)
        signals = stack.outcomes.signals
        # Through the table, so that it works when the API function does not.
        remove_agent(stack.table, signals, self._agent.name, registration, Asks(stack.table).update)
        if not self._all_closed():
            # An execution whose ask is gone would fail, and raise an alarm.
            return "The temporary agent is removed. Its asks are kept, for `askwire list` and `askwire show`."
        letters = {item["id"] for item in stack.table.query(f"inbox#{registration}")}
        marks = {registration, *letters, *self._mail_ids, *map(ref_of, self._ask_ids)}
        for item in stack.table.scan():
            if any(mark in f"{item['pk']} {item.get('ref')} {item.get('ids')}" for mark in marks):
                stack.table.delete(item["pk"], item["sk"])
        for ask_id in self._ask_ids:
            stack.outcomes.delete(ask_id)
        signals.delete_inbox(registration)
        return "The temporary agent, its mail and its asks are removed."

    def _start(self, *, timeout_s: float) -> str:
        state = self._client.start(f"agent:{self._agent.name}", "Does this stack work?", timeout_s)
        self._ask_ids.append(state.id)
        if isinstance(state, Undelivered) and state.reason == "policy":
            fix = 'Add "agent:doctor-*" to allow under [policy] in askwire.toml, and let no deny match it.'
            raise _Problem("The send policy denies the temporary agent.", fix)
        return state.id

    def _published(self, ask_id: str, within_s: float) -> Outcome | Pending:
        """Wait on the outcome table alone, since the API function would end an overdue ask itself."""
        outcome = _wait_for(lambda: self._stack.outcomes.read(ask_id), within_s)
        if outcome is None:
            raise self._stalled("The ask did not end")
        return outcome

    def _all_closed(self) -> bool | None:
        asks = Asks(self._stack.table).get_many(map(ref_of, self._ask_ids))
        return all(ask.told and not schedule.stale_deliveries(ask) for ask in asks) or None

    def _stalled(self, what: str) -> _Problem:
        return _Problem(f"{what} within {PATIENCE_S:g} s.", _read_logs(self._stack, "Lifecycle"))

    def _unexpected(self, outcome: Outcome | Pending) -> _Problem:
        detail = f"The ask ended as {outcome.status}. {outcome.detail or ''}".strip()
        return _Problem(detail, _read_logs(self._stack, "Lifecycle"))


def _wait_for(find: Callable[[], T | None], within_s: float) -> T | None:
    give_up_at = time.monotonic() + within_s
    while (found := find()) is None and time.monotonic() < give_up_at:
        time.sleep(_POLL_S)
    return found


def _read_logs(stack: Stack, function: str) -> str:
    return f"Read `sam logs --stack-name {stack.name} --name {function}`."

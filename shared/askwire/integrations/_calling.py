"""Asking and sending on a model's behalf: any arguments are taken, and nothing is raised."""

import asyncio
import inspect
import logging
from collections.abc import Coroutine, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, Protocol, TypeVar

from askwire._client.asking import Asking
from askwire._client.async_asking import AsyncAsking
from askwire._client.async_client import AsyncClient
from askwire._client.calls import Calls
from askwire._client.client import Client
from askwire._rules import limits
from askwire._rules.asks.outcomes import Outcome, Receipt
from askwire._rules.asks.target_list import ListTargets
from askwire._rules.chats import targets
from askwire._rules.content.files import File
from askwire._rules.errors import AskwireError, RequestError
from askwire.integrations import _answers, _wording
from askwire.integrations._wording import Report

T = TypeVar("T")
logger = logging.getLogger("askwire")


class Asker(Protocol):
    """A client, or anything else that asks and sends as one does."""

    def ask(
        self, target: str, text: str, /, *, timeout_s: float
    ) -> Outcome | Coroutine[Any, Any, Outcome]: ...

    def send(self, target: str, text: str, /) -> Receipt | Coroutine[Any, Any, Receipt]: ...


class AsCoroutines(AsyncAsking):
    """Any client's calls as coroutines, so that cancelling one withdraws its question."""

    def __init__(self, calls: Calls) -> None:
        self._calls = calls


def check(client: object) -> None:
    if isinstance(client, type) or not all(callable(getattr(client, name, None)) for name in ("ask", "send")):
        raise RequestError("client: must have the methods ask and send, as askwire.Client() has.")


def lacks_origin(client: Asker) -> bool:
    """Whether the client is known to have no origin, without calling the stack."""
    return isinstance(client, Client | AsyncClient) and client._calls.defaults["origin"] is None


def ask(client: Asker, target: str, text: str, timeout_s: object, **answer: object) -> Report:
    """`answer` holds the arguments of `_answers.options`."""
    try:
        outcome = client.ask(target, text, timeout_s=capped(timeout_s), **_answers.options(**answer))
        return _wording.of_outcome(_finish(outcome) if isinstance(outcome, Coroutine) else outcome)
    except Exception as error:
        _log(error)
        return _wording.of_failed_ask(error)


def send(client: Asker, target: str, text: str, files: Sequence[File] = ()) -> Report:
    # An asker that is not a client may take no files.
    content: dict[str, Any] = {"files": files} if files else {}
    try:
        receipt = client.send(target, text, **content)
        return _wording.of_receipt(_finish(receipt) if isinstance(receipt, Coroutine) else receipt)
    except Exception as error:
        _log(error)
        return _wording.of_failed_send(error)


def list_targets(client: Asker) -> Report:
    try:
        if not isinstance(client, Asking | AsyncAsking):
            raise RequestError("This client cannot list its targets.")
        return client._calls.call(ListTargets, "list_targets", **client._calls.defaults)
    except Exception as error:
        _log(error)
        return {"targets": [], "complete": False, "detail": _wording.cause(error)}


def approve(client: Asker, target: str, text: str, timeout_s: object) -> Report:
    try:
        outcome = _approve_method(client, target)(
            target, text, timeout_s=_approval_timeout(target, timeout_s)
        )
        report = _wording.of_approval(_finish(outcome) if isinstance(outcome, Coroutine) else outcome)
    except Exception as error:
        _log(error)
        report = _wording.of_failed_ask(error)
    return {"approved": False, **report}


async def ask_async(client: Asker, target: str, text: str, timeout_s: object, **answer: object) -> Report:
    try:
        options = {"timeout_s": capped(timeout_s), **_answers.options(**answer)}
        outcome = await _call(_cancellable(client).ask, target, text, **options)
        return _wording.of_outcome(outcome)
    except Exception as error:
        _log(error)
        return _wording.of_failed_ask(error)


async def send_async(client: Asker, target: str, text: str) -> Report:
    try:
        return _wording.of_receipt(await _call(_cancellable(client).send, target, text))
    except Exception as error:
        _log(error)
        return _wording.of_failed_send(error)


async def approve_async(client: Asker, target: str, text: str, timeout_s: object) -> Report:
    try:
        method = _approve_method(_cancellable(client), target)
        outcome = await _call(method, target, text, timeout_s=_approval_timeout(target, timeout_s))
        report = _wording.of_approval(outcome)
    except Exception as error:
        _log(error)
        report = _wording.of_failed_ask(error)
    return {"approved": False, **report}


def capped(timeout_s: object) -> float:
    """Return a model's timeout in seconds: at most an hour, even if the stack's cap is higher."""
    # Models often quote their numbers.
    if isinstance(timeout_s, str):
        with suppress(ValueError):
            timeout_s = float(timeout_s)
    return min(limits.timeout_or_default(timeout_s), limits.DEFAULT_TIMEOUT_CAP_S)


def _approval_timeout(target: object, timeout_s: object) -> float | None:
    """Return the timeout to send. The tool's default gives way to a gate's own, which may be shorter."""
    seconds = capped(timeout_s)
    is_gate = isinstance(target, str) and targets.gate_named(target) is not None
    return None if is_gate and seconds == limits.DEFAULT_TIMEOUT_S else seconds


def _approve_method(client: Asker, target: object) -> Any:
    if isinstance(target, str) and targets.spelling(target).startswith("agent:"):
        raise RequestError("target: only people can approve. Name a chat.")
    if not callable(method := getattr(client, "approve", None)):
        raise RequestError("client: has no method approve, as askwire.Client() has.")
    return method


def _cancellable(client: Asker) -> Asker:
    return AsCoroutines(client._calls) if isinstance(client, Asking) else client


async def _call(method: Any, *args: Any, **kwargs: Any) -> Any:
    """Await a method of a client that may be blocking or not."""
    if inspect.iscoroutinefunction(method):
        return await method(*args, **kwargs)
    result = await asyncio.to_thread(method, *args, **kwargs)
    return await result if isinstance(result, Coroutine) else result


def _finish(coroutine: Coroutine[Any, Any, T]) -> T:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        # This thread's own loop is blocked by the tool, so the coroutine needs another.
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(asyncio.run, coroutine).result()
    return asyncio.run(coroutine)


def _log(error: Exception) -> None:
    """Log the errors that the operator must fix, since only the model sees the tool's result."""
    if not isinstance(error, RequestError):
        logger.warning("A tool's call failed: %s", error, exc_info=not isinstance(error, AskwireError))

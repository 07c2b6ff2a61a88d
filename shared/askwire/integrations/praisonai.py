"""Makes PraisonAI's own `ask_conversation` and `send_message` tools work through askwire."""

import asyncio
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from typing import Any

from askwire._rules.chats import targets as target_rules
from askwire._rules.errors import RequestError
from askwire.integrations import _calling, _wording

__all__ = ["gateway"]


@contextmanager
def gateway(client: _calling.Asker, *, targets: Iterable[str] = ()) -> Iterator[None]:
    """Be PraisonAI's gateway in this block, for this thread or task and the tasks that it starts.

    `targets` are what `send_message(action="list")` suggests to the model. They restrict nothing:
    the send policy does that.
    """
    _calling.check(client)
    try:
        from praisonaiagents.gateway import protocols
        from praisonaiagents.session import context
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            "The gateway needs PraisonAI. Run: pip install --upgrade praisonaiagents", name=error.name
        ) from error

    bridge: Any = _Bridge(client, [targets] if isinstance(targets, str) else list(targets), protocols)
    with ExitStack() as undo:
        undo.callback(context.clear_conversation_requester, context.register_conversation_requester(bridge))
        undo.callback(context.clear_outbound_messenger, context.register_outbound_messenger(bridge))
        yield


class _Bridge:
    """PraisonAI's requester and messenger. It reports the actions that are missing here as unsupported."""

    def __init__(self, client: _calling.Asker, targets: list[str], protocols: Any) -> None:
        self._client = client
        self._targets = targets
        self._protocols = protocols

    async def ask(self, target: str, text: str, *, timeout_s: float = 120.0) -> Any:
        report = await _on_a_thread(lambda: _calling.ask(self._client, target, text, timeout_s))
        return self._protocols.ConversationReply(
            status=report["status"],
            target=report.get("from", ""),
            text=report.get("text", ""),
            detail=report.get("detail"),
        )

    async def send(self, target: str, text: str, *, media: list[str] | None = None) -> Any:
        if media:
            report = _wording.of_failed_send(RequestError("Files cannot be attached. Leave out MEDIA:."))
        else:
            report = await _on_a_thread(lambda: _calling.send(self._client, target, text))
        return self._protocols.DeliveryResult(
            ok=report["status"] == "sent", target=target, detail=report.get("detail")
        )

    def list_targets(self) -> list[Any]:
        return [self._describe(target) for target in self._targets]

    def _describe(self, target: str) -> Any:
        parsed = target_rules.parse(target)
        kind = (
            "origin" if target == target_rules.ORIGIN else "home" if parsed and not parsed.chat else "alias"
        )
        platform = parsed.platform if parsed else ""
        return self._protocols.TargetInfo(target=target, platform=platform, kind=kind, label=target)


async def _on_a_thread(call: Callable[[], _wording.Report]) -> _wording.Report:
    """Run the call on a thread of its own. In the loop's small pool it could queue behind hour-long asks."""
    thread = ThreadPoolExecutor(1)
    try:
        return await asyncio.wrap_future(thread.submit(call))
    finally:
        thread.shutdown(wait=False)

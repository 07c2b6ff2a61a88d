"""PraisonAI's approvals, and its own `ask_conversation` and `send_message` tools, through askwire."""

import asyncio
import functools
from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, Unpack

from askwire._rules import limits
from askwire._rules.chats import targets as target_rules
from askwire._rules.content.files import File
from askwire._rules.errors import NotApproved, RequestError
from askwire.integrations import _calling, _wording
from askwire.integrations._approver import ApprovalOptions, Approver, Edits, needing
from askwire.integrations._tool_call import ToolCall

__all__ = ["approval_config", "gateway"]


def approval_config(
    target: str, *, tools: Collection[str] | None = None, **options: Unpack[ApprovalOptions]
) -> Any:
    """Return the `approval` of an `Agent` that has the named tools, or all, approved at `target`.

    The tools that PraisonAI itself counts as dangerous are always asked about.
    """
    with needing("praisonaiagents"):
        from praisonaiagents.approval import get_approval_registry
        from praisonaiagents.approval.protocols import ApprovalConfig, ApprovalDecision
        from praisonaiagents.approval.registry import DEFAULT_DANGEROUS_TOOLS

    approver = Approver(target, options, tools=tools)
    registry = get_approval_registry()
    never_remembered = _never_remembered(registry)

    def call(request: Any) -> ToolCall | None:
        name = request.tool_name
        is_dangerous = name in DEFAULT_DANGEROUS_TOOLS or registry.is_required(name, request.agent_name)
        if not (approver.covers(name) or is_dangerous):
            return None
        never_remembered.add(name)
        return ToolCall(name, request.arguments)

    def allowed(request: Any, edits: Edits) -> Any:
        return ApprovalDecision(approved=True, modified_args=edits and request.arguments | edits)

    class Backend:
        def request_approval_sync(self, request: Any) -> Any:
            try:
                return allowed(request, approver.authorize(asked) if (asked := call(request)) else {})
            except NotApproved as refusal:
                return ApprovalDecision(approved=False, reason=str(refusal))

        async def request_approval(self, request: Any) -> Any:
            try:
                return allowed(
                    request, await approver.authorize_async(asked) if (asked := call(request)) else {}
                )
            except NotApproved as refusal:
                return ApprovalDecision(approved=False, reason=str(refusal))

    # Without `all_tools`, PraisonAI runs the user's own tools and asks nobody.
    return ApprovalConfig(backend=Backend(), all_tools=True, timeout=None)


@functools.cache
def _never_remembered(registry: Any) -> set[str]:
    """Return a set of tools whose approvals the registry's agents do not reuse.

    An agent remembers each approved call, and repeats it later without asking. It has no setting for that.
    """
    tools: set[str] = set()
    remembers = registry.is_already_approved

    def is_already_approved(
        tool_name: str, arguments: Any = None, agent_name: str | None = None, scope_id: str | None = None
    ) -> bool:
        is_agents_check = agent_name is not None or scope_id is not None
        return not (is_agents_check and tool_name in tools) and remembers(
            tool_name, arguments, agent_name, scope_id
        )

    registry.is_already_approved = is_already_approved
    return tools


@contextmanager
def gateway(
    client: _calling.Asker, *, targets: Iterable[str] = (), media_folders: Iterable[str | Path] = ()
) -> Iterator[None]:
    """Be PraisonAI's gateway in this block, for this thread or task and the tasks that it starts.

    `targets` are what `send_message(action="list")` suggests to the model. They restrict nothing:
    the send policy does that. The model can attach files with `MEDIA:` only from inside `media_folders`.
    """
    _calling.check(client)
    try:
        from praisonaiagents.gateway import protocols
        from praisonaiagents.session import context
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            "The gateway needs PraisonAI. Run: pip install --upgrade praisonaiagents", name=error.name
        ) from error

    folders = [media_folders] if isinstance(media_folders, str | Path) else media_folders
    allowed = [Path(folder).resolve() for folder in folders]
    bridge: Any = _Bridge(
        client, [targets] if isinstance(targets, str) else list(targets), allowed, protocols
    )
    with ExitStack() as undo:
        undo.callback(context.clear_conversation_requester, context.register_conversation_requester(bridge))
        undo.callback(context.clear_outbound_messenger, context.register_outbound_messenger(bridge))
        yield


class _Bridge:
    """PraisonAI's requester and messenger. It reports the actions that are missing here as unsupported."""

    def __init__(
        self, client: _calling.Asker, targets: list[str], media_folders: list[Path], protocols: Any
    ) -> None:
        self._client = client
        self._targets = targets
        self._media_folders = media_folders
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
        report = await _on_a_thread(lambda: self._send(target, text, media or []))
        return self._protocols.DeliveryResult(
            ok=report["status"] == "sent", target=target, detail=report.get("detail")
        )

    def list_targets(self) -> list[Any]:
        return [self._describe(target) for target in self._targets]

    def _send(self, target: str, text: str, media: list[str]) -> _wording.Report:
        try:
            if len(media) > limits.MAX_FILES:
                raise RequestError(
                    f"MEDIA: {len(media)} files were given, and the limit is {limits.MAX_FILES}."
                )
            files = [self._read(path) for path in media]
        except RequestError as error:
            return _wording.of_failed_send(error)
        # A message needs text, and the model may have written only MEDIA:.
        names = ", ".join(file.name for file in files)
        return _calling.send(self._client, target, text if text.strip() else names, files)

    def _read(self, path: str) -> File:
        """Read a file that the model named. Links are followed first, so none leads out of the folders."""
        if not self._media_folders:
            raise RequestError("Files cannot be attached. Leave out MEDIA:.")
        with suppress(OSError, RuntimeError):
            real = Path(path.replace("\0", "")).resolve()
            if any(real.is_relative_to(folder) for folder in self._media_folders) and real.is_file():
                return File.from_path(real)
        # The same words for a missing file and a forbidden one, so that the model learns nothing of others.
        raise RequestError(
            f"MEDIA: {path[:200]} is not a file in {' or '.join(map(str, self._media_folders))}."
        )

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

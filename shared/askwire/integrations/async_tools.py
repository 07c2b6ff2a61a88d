"""The tools of `askwire.integrations.tools` as coroutines. Cancelling one withdraws its question.

They have the same names and docstrings, and use the client that `tools.bind` has bound.
"""

import asyncio

from askwire._rules import limits
from askwire._rules.chats import targets
from askwire.integrations import _calling, _wording, tools
from askwire.integrations.tools import _ask_terminal, _client, _has_no_origin, _json, bind

__all__ = ["ask_conversation", "bind", "clarify", "list_targets", "request_approval", "send_message"]


async def ask_conversation(
    target: str,
    text: str = "",
    timeout_s: float = 120.0,
    choices: list[str] | None = None,
    multiple: bool = False,
    form: str = "",
) -> str:
    if (client := _client()) is None:
        return _wording.no_gateway("ask_conversation")
    return _json(
        await _calling.ask_async(
            client, target, text, timeout_s, choices=choices, multiple=multiple, form=form
        )
    )


async def request_approval(target: str, text: str, timeout_s: float = 120.0) -> str:
    if (client := _client()) is None:
        return _json(_wording.NO_CLIENT_TO_APPROVE)
    return _json(await _calling.approve_async(client, target, text, timeout_s))


async def send_message(target: str, text: str) -> str:
    if (client := _client()) is None:
        return _wording.no_gateway("send_message")
    return _json(await _calling.send_async(client, target, text))


async def clarify(question: str, choices: list[str] | None = None) -> str:
    if (client := _client()) is not None and not _calling.lacks_origin(client):
        report = await _calling.ask_async(
            client, targets.ORIGIN, question, limits.DEFAULT_TIMEOUT_S, choices=choices
        )
        if not _has_no_origin(report):
            return _json(report)
    return await asyncio.to_thread(_ask_terminal, question, choices)


async def list_targets() -> str:
    return await asyncio.to_thread(tools.list_targets)


for _tool in (ask_conversation, request_approval, send_message, clarify, list_targets):
    _tool.__doc__ = getattr(tools, _tool.__name__).__doc__

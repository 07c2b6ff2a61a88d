"""The operator's views: `list`, `show` and `targets`."""

import time
from typing import Annotated

import typer
from pydantic import ValidationError

from askwire._channels.errors import ChannelError
from askwire._cli import outcomes, output
from askwire._cli.options import AsJson, StackName
from askwire._operator import ask_views, destinations, platforms
from askwire._operator.stack import Stack
from askwire._rules.asks import provenance
from askwire._rules.asks.ask import Ask
from askwire._rules.asks.outcomes import Reply
from askwire._rules.times import moment

_COLOURS = {"ok": "green", "denied": "yellow", "unreachable": "red"}
_LABEL_WIDTH = 12


def list_asks(
    only_open: Annotated[bool, typer.Option("--open", help="Only those that are still open.")] = False,
    limit: Annotated[int, typer.Option("--limit", "-n", metavar="N", min=1, help="How many at most.")] = 50,
    stack: StackName = None,
    as_json: AsJson = False,
) -> None:
    """List asks, newest first, for as long as they are kept. `askwire show REF` has the rest of one."""
    asks = [ask for ask in ask_views.newest_first(Stack(stack)) if not (only_open and ask.ended)]
    if as_json:
        output.print_json([ask_views.outline(ask) for ask in asks[:limit]])
    elif asks:
        now = time.time()
        rows = (
            (
                ask.ref,
                f"{output.duration(now - ask.created_at)} ago",
                outcomes.coloured(ask.state),
                ask.deliveries[0].target,
                ask.text[:200],
            )
            for ask in asks[:limit]
        )
        output.table(("REF", "ASKED", "STATUS", "TARGET", "QUESTION"), rows)
    else:
        output.note("No ask is open." if only_open else "There are no asks.")
    if len(asks) > limit:
        output.note(f"{len(asks) - limit} more. Raise --limit to see them.")


def show(
    id: Annotated[
        str, typer.Argument(metavar="ID", help="An ask's id, or the ref in a chat, a log or `list`.")
    ],
    stack: StackName = None,
    as_json: AsJson = False,
) -> None:
    """Print an ask's timeline: who asked, each delivery attempt, what was refused, and who answered."""
    ask = ask_views.find(Stack(stack), id)
    if as_json:
        output.print_json(ask_views.record(ask))
        return
    output.say(*outcomes.summary(ask.state), "\n")
    for label, value in _facts(ask).items():
        if value:
            # Indented, so that no line of someone's text can pass for a line of the record.
            output.say((label.ljust(_LABEL_WIDTH), "dim"), value.replace("\n", "\n" + " " * _LABEL_WIDTH))
    output.say()
    rows = (
        (output.local_time(moment(note.at)), f"+{max(note.at - ask.created_at, 0):.1f}s", note.what)
        for note in ask.notes
    )
    output.table(("WHEN", "AFTER", "WHAT"), rows, cut=False)


def targets(stack: StackName = None, as_json: AsJson = False) -> None:
    """List where asks can go: home chats, aliases and the bot's channels, with what the send policy says."""
    deployed = Stack(stack)
    config, connected = deployed.read_config(), platforms.connected(deployed)
    found = list(destinations.named(deployed, config, connected))
    for platform, stored in connected.items():
        try:
            found += destinations.joined(config, platform, stored)
        except (ChannelError, ValidationError):
            output.warn(f"The chats on {platform} could not be listed. `askwire doctor` says why.")
    if as_json:
        output.print_json([output.fields(each) for each in found])
    elif found:
        rows = (
            (each.target, each.kind, each.means, (each.status, _COLOURS[each.status]), each.detail or "")
            for each in found
        )
        output.table(("TARGET", "KIND", "MEANS", "STATUS", ""), rows, cut=False)
    else:
        output.note("There are none yet. Run `askwire connect`, or set [home] and [aliases] in askwire.toml.")


def _facts(ask: Ask) -> dict[str, str | None]:
    return {
        "Question": ask.text,
        "Answer": ask.outcome.text if isinstance(ask.outcome, Reply) else None,
        "Choices": ", ".join(ask.choices),
        "Quorum": str(ask.quorum) if ask.quorum > 1 else None,
        "Responders": ", ".join(ask.audience.responders or ()),
        "Excluded": ", ".join(ask.audience.excluded),
        "Gate": ask.state.gate,
        "Subject": ask.subject,
        "Asked by": provenance.asker(ask),
        "Claims": f"to be {ask.asked_by} (not verified)" if ask.asked_by and not ask.asker else None,
        "Chats": "\n".join(
            f"{delivery.target}: {delivery.state}, {output.counted(delivery.attempts, 'attempt')}"
            for delivery in ask.deliveries
        ),
        "Deadline": output.local_time(moment(ask.deadline)),
        "Ref": ask.ref,
        "Id": ask.id,
    }

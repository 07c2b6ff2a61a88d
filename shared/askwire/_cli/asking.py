"""The callers' commands. They need only the callers' policy."""

import time
from typing import Annotated, Any

import typer

from askwire import Client, NotApproved, Pending
from askwire._cli import arguments, outcomes, output
from askwire._cli.arguments import AskId, Target, Text
from askwire._cli.ask_options import APPROVE, ASK, SEND, START, with_options
from askwire._cli.options import AsJson, CallerName, StackName
from askwire._cli.waiting import Interrupts, ask_and_wait, wait_for


@with_options(ASK)
def ask(
    target: Target,
    text: Text,
    options: dict[str, Any],
    stack: StackName = None,
    caller: CallerName = None,
    as_json: AsJson = False,
) -> None:
    """Ask a question, wait, and print the answer. Ctrl-C or SIGTERM cancels the ask.

    Standard output gets the answer's text alone: `region=$(askwire ask slack 'Where?' -c eu -c us)`

    Exits 0 for a reply, 1 error, 2 usage, 3 timeout, 4 undelivered, 5 no route, 6 cancelled.
    """
    state = ask_and_wait(Client(stack, caller=caller), target, arguments.text(text), options)
    outcomes.leave_with(state, as_json=as_json)


@with_options(APPROVE)
def approve(
    target: Target,
    text: Text,
    options: dict[str, Any],
    stack: StackName = None,
    caller: CallerName = None,
    as_json: AsJson = False,
) -> None:
    """Ask with Approve and Reject buttons, and succeed only if approved. Ctrl-C or SIGTERM cancels the ask.

    For example: `askwire approve slack 'Deploy v42?' --responder group:oncall && ./deploy`

    Exits 0 if approved, 1 error, 2 usage, 3 timeout, 4 undelivered, 5 no route, 6 cancelled, 7 rejected.
    """
    state = ask_and_wait(
        Client(stack, caller=caller), target, arguments.text(text), {**options, "approval": True}
    )
    outcomes.leave_with(state, as_json=as_json)


@with_options(START)
def start(
    target: Target,
    text: Text,
    options: dict[str, Any],
    stack: StackName = None,
    caller: CallerName = None,
    as_json: AsJson = False,
) -> None:
    """Ask without waiting, and print the ask's id: `id=$(askwire start slack 'Ready?')`

    Exit 0 means that the ask began, and never that it was approved: `askwire wait` says that. If it
    has an outcome at once, the exit code is that outcome's.
    """
    question = arguments.text(text)
    # SIGTERM then acts as Ctrl-C does, and the client withdraws an ask whose id was never printed.
    with Interrupts() as interrupts:
        interrupts.at_once = True
        state = Client(stack, caller=caller).start(target, question, **options)
    if as_json:
        output.print_json(state.to_dict())
    else:
        output.say(state.id)
        output.note(*outcomes.summary(state))
    raise typer.Exit(0 if isinstance(state, Pending) else outcomes.exit_code(state))


def get(id: AskId, stack: StackName = None, caller: CallerName = None, as_json: AsJson = False) -> None:
    """Print an ask's current state.

    Exits 0 for a reply or an approval, 3 timeout, 4 undelivered, 5 no route, 6 cancelled, 7 rejected,
    8 still open.
    """
    outcomes.leave_with(Client(stack, caller=caller).get(id), as_json=as_json)


def wait(
    id: AskId,
    max_wait: Annotated[
        float | None,
        typer.Option(
            metavar="SECONDS", parser=arguments.seconds, help="Give up waiting, and leave the ask open."
        ),
    ] = None,
    keep: Annotated[bool, typer.Option("--keep", help="Leave the ask open on Ctrl-C or SIGTERM.")] = False,
    stack: StackName = None,
    caller: CallerName = None,
    as_json: AsJson = False,
) -> None:
    """Wait for an ask's outcome. Ctrl-C or SIGTERM cancels the ask.

    Exits 0 for a reply or an approval, 3 timeout, 4 undelivered, 5 no route, 6 cancelled, 7 rejected,
    8 still open.
    """
    client = Client(stack, caller=caller)
    with Interrupts() as interrupts:
        until = None if max_wait is None else time.monotonic() + max_wait
        state = wait_for(client, client.get(id), interrupts, until=until, keep=keep)
    outcomes.leave_with(state, as_json=as_json)


def cancel(id: AskId, stack: StackName = None, caller: CallerName = None, as_json: AsJson = False) -> None:
    """Withdraw an ask.

    If it had already ended, that outcome stands and is printed. Either way nothing is left open, so it
    exits 0.
    """
    outcome = Client(stack, caller=caller).cancel(id)
    if outcome.status != "cancelled":
        output.warn("The ask had already ended, and its outcome stands.")
    outcomes.show(outcome, as_json=as_json)


def redeem(
    id: AskId,
    gate: Annotated[str | None, typer.Option(metavar="NAME", help="The gate that it must be from.")] = None,
    subject: Annotated[str | None, typer.Option(metavar="TEXT", help="What it must be for.")] = None,
    key: Annotated[
        str | None, typer.Option("--key", metavar="KEY", help="A repeat with the same key succeeds again.")
    ] = None,
    stack: StackName = None,
    caller: CallerName = None,
    as_json: AsJson = False,
) -> None:
    """Use an approval, once: `askwire redeem "$id" --gate prod --subject "$commit" && ./deploy`

    Exits 0 if it was approved at that gate, for that subject, and is unused and still valid. Otherwise 7,
    or 1 error, 2 usage.
    """
    try:
        reply = Client(stack, caller=caller).redeem(id, gate=gate, subject=subject, key=key)
    except NotApproved as error:
        if as_json:
            output.print_json({"error": "NotApproved", "reason": error.reason, "message": str(error)})
        output.note(("✗ Not redeemed. ", "red"), str(error))
        raise typer.Exit(outcomes.NOT_APPROVED) from None
    outcomes.show(reply, as_json=as_json)


@with_options(SEND)
def send(
    target: Target,
    text: Text,
    options: dict[str, Any],
    stack: StackName = None,
    caller: CallerName = None,
    as_json: AsJson = False,
) -> None:
    """Post a message that wants no answer.

    Exits 0 if sent, 1 error, 2 usage, 4 undelivered, 5 no route.
    """
    receipt = Client(stack, caller=caller).send(target, arguments.text(text), **options)
    if as_json:
        output.print_json(receipt.to_dict())
    else:
        output.note(*outcomes.summary(receipt))
    raise typer.Exit(outcomes.exit_code(receipt))

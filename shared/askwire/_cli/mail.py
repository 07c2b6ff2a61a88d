"""`askwire mail`: acting as the agent whose key is in the environment."""

from collections.abc import Sequence
from typing import Annotated, Any

import typer

from askwire import Message
from askwire._cli import arguments, outcomes, output
from askwire._cli.agents import Name, mailbox
from askwire._cli.app import StrictExitCommand
from askwire._cli.arguments import Text
from askwire._cli.ask_options import MAIL_ASK, MAIL_SEND, with_options
from askwire._cli.options import AsJson, StackName
from askwire._cli.waiting import Interrupts, ask_and_wait
from askwire._rules import ids, limits
from askwire._rules.agents.requests import MAX_INBOX_PAGE, MAX_PAGE, PAGE
from askwire._rules.parties import is_name

_TIMED_OUT = 3

To = Annotated[str, typer.Argument(metavar="TO", help="An agent, `all`, or a target such as `slack:#ops`.")]
Unread = Annotated[int, typer.Option(metavar="N", min=1, max=MAX_INBOX_PAGE, help="Take at most this many.")]

app = typer.Typer(help="Send, read and ask as the agent whose key is in `ASKWIRE_AGENT_KEY`.")


@app.command()
@with_options(MAIL_SEND)
def send(
    to: To, text: Text, options: dict[str, Any], stack: StackName = None, as_json: AsJson = False
) -> None:
    """Send mail, or answer a question, and print the message's id.

    Exits 0 if sent, 1 error, 2 usage, 4 undelivered, 5 no route.
    """
    max_chars = limits.MAX_ANSWER_CHARS if ids.is_turn(options.get("in_reply_to")) else limits.MAX_TEXT_CHARS
    receipt = mailbox(stack).send(_target(to), arguments.text(text, max_chars=max_chars), **options)
    if as_json:
        output.print_json(receipt.to_dict())
    else:
        output.note(*outcomes.summary(receipt))
        if receipt.id:
            output.say(receipt.id)
    raise typer.Exit(outcomes.exit_code(receipt))


@app.command(cls=StrictExitCommand)
@with_options(MAIL_ASK)
def ask(
    to: To, text: Text, options: dict[str, Any], stack: StackName = None, as_json: AsJson = False
) -> None:
    """Ask under the agent's name, and print the answer. A late answer arrives as mail.

    Exits 0 for a reply or an approval, 1 error, 2 usage, 3 timeout, 4 undelivered, 5 no route,
    6 cancelled, 7 rejected.
    """
    state = ask_and_wait(mailbox(stack), _target(to), arguments.text(text), options)
    outcomes.leave_with(state, as_json=as_json)


@app.command()
def inbox(limit: Unread = PAGE, stack: StackName = None, as_json: AsJson = False) -> None:
    """Print the oldest unread mail, and mark it read."""
    _take(stack, 0, limit, as_json=as_json)


@app.command()
def wait(
    timeout: Annotated[
        float | None,
        typer.Option(
            "--timeout",
            "-t",
            metavar="SECONDS",
            parser=arguments.seconds,
            help="How long to wait. Default: until mail comes.",
        ),
    ] = None,
    limit: Unread = PAGE,
    stack: StackName = None,
    as_json: AsJson = False,
) -> None:
    """Wait for mail, print it, and mark it read. Exits 3 if none came in time."""
    if not _take(stack, timeout, limit, as_json=as_json):
        raise typer.Exit(_TIMED_OUT)


@app.command()
def questions(
    limit: Annotated[int, typer.Option(metavar="N", min=1, max=MAX_PAGE, help="The oldest N.")] = PAGE,
    stack: StackName = None,
    as_json: AsJson = False,
) -> None:
    """Print the questions that this agent has read, and that still wait for its answer."""
    _show(mailbox(stack).open_questions(limit), as_json=as_json)


@app.command()
def conversation(
    name: Name,
    limit: Annotated[int, typer.Option(metavar="N", min=1, max=MAX_PAGE, help="The latest N.")] = PAGE,
    before: Annotated[str | None, typer.Option(metavar="ID", help="Only mail before this message.")] = None,
    stack: StackName = None,
    as_json: AsJson = False,
) -> None:
    """Print the mail to and from another agent, oldest first. It marks nothing read."""
    _show(mailbox(stack).read_conversation(name, limit, before), as_json=as_json)


@app.command()
def status(
    id: Annotated[str, typer.Argument(metavar="ID", help="A message that this agent sent or received.")],
    stack: StackName = None,
    as_json: AsJson = False,
) -> None:
    """Print `read` or `unread`."""
    found = mailbox(stack).message_status(id)
    if as_json:
        output.print_json(found.to_dict())
    else:
        output.say("read" if found.read else "unread")


def _target(to: str) -> str:
    return f"agent:{to.strip()}" if is_name(to.strip()) else to


def _take(stack: str | None, timeout_s: float | None, limit: int, *, as_json: bool) -> list[Message]:
    me = mailbox(stack)
    with Interrupts() as interrupts:
        try:
            interrupts.at_once = True
            messages = me.wait_for_mail(timeout_s, limit)
        except KeyboardInterrupt:
            # The interrupted read may have taken mail, which only this process can ask for again.
            if not (messages := me.read_inbox(limit)):
                raise
        interrupts.at_once = False
        _show(messages, as_json=as_json)
    return messages


def _show(messages: Sequence[Message], *, as_json: bool) -> None:
    if as_json:
        output.print_json({"messages": [message.to_dict() for message in messages]})
        return
    if not messages:
        output.note("No mail.")
    for message in messages:
        facts = f"  {output.local_time(message.at)}  id {message.id}"
        facts += f"  in reply to {message.in_reply_to}" if message.in_reply_to else ""
        facts += f"  for {message.person.id} in {message.origin}" if message.person else ""
        output.say((f"{message.sender} → {message.to}", "bold"), (facts, "dim"))
        lines = [*message.text.split("\n"), *(f"{label}: {url}" for label, url in message.links or ())]
        if message.choices:
            lines.append(f"Choices: {' | '.join(message.choices)}")
        # Marked off, so that a message cannot pass for the heading of another.
        for line in "\n".join(lines).split("\n"):
            output.say(("│ ", "dim"), line)
        if message.ended:
            output.say((f"This question has ended ({message.ended}), and needs no answer.", "yellow"))
        elif message.deadline:
            command = f"askwire mail send --in-reply-to {message.id} -- {message.sender} TEXT"
            output.say((f"Answer by {output.local_time(message.deadline)}: ", "cyan"), command)

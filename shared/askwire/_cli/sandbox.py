"""`askwire sandbox` and `askwire demo`. Both import the sandbox late, so that --help needs no extra."""

from __future__ import annotations

import shlex
import signal
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from askwire._cli import output
from askwire._cli.options import AsJson

if TYPE_CHECKING:
    from askwire.sandbox import Sandbox

UNATTENDED_ANSWER = "yes, all green"
STORY_ANSWER = "green, go ahead"
SAMPLE_GATE = {
    "target": "slack:#ops",
    "responders": ["person:ana", "person:ben", "person:cy"],
    "quorum": 2,
}

Port = Annotated[
    int,
    typer.Option(
        min=0,
        max=65_535,
        metavar="N",
        show_default=False,
        help="The chat page's port. Default: any free one.",
    ),
]


def sandbox(
    port: Port = 0,
    config: Annotated[
        str | None, typer.Option(metavar="FILE", help="An `askwire.toml`, merged over the sandbox's own.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Run the real stack on this machine, with a chat page, until Ctrl-C.

    On the page you play the people who are asked, on Slack, Telegram, Discord and WhatsApp.
    You can also write to the bot: it has two sample agents, and a router on a scripted model.
    """
    from askwire._operator.config_file import read
    from askwire.sandbox._sandbox import sample_people

    own = read(config, {"people": sample_people()}) if config else {}
    with suppress(KeyboardInterrupt), _running(port, own) as box:
        if as_json:
            output.print_json({"url": box.url, "env": box.env, "outputs": box.outputs})
        else:
            _introduce(box)
            if "agents" not in own:
                scripted = "" if "models" in own else " The router's model is scripted."
                output.say("Or tell the Telegram bot there: ", ("deploy build 42", "cyan"), f".{scripted}")
        while True:
            time.sleep(3600)


def demo(
    answer: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Give this answer, and run unattended.")
    ] = None,
    story: Annotated[
        bool, typer.Option("--story", help="Instead, watch the router hand a Telegram chat to an agent.")
    ] = False,
    port: Port = 0,
) -> None:
    """Watch a Lambda ask a question in Slack, and answer it. Everything runs on this machine.

    It goes on to show a timeout, a policy denial and an unknown target. With no terminal it runs unattended.
    """
    if answer is not None and not answer.strip():
        raise typer.BadParameter("is empty. Give some text, such as yes.", param_hint="--answer")
    if answer is None and not all(stream and stream.isatty() for stream in (sys.stdin, sys.stdout)):
        answer = STORY_ANSWER if story else UNATTENDED_ANSWER
    from askwire._cli.story import Story
    from askwire._cli.tour import Tour

    with _running(port, {}) as box:
        output.say(("askwire demo", "bold"), ("  the real stack, on a local AWS emulator", "dim"))
        (Story if story else Tour)(box, answer, program=program()).run()


@contextmanager
def _running(port: int, config: Mapping[str, Any]) -> Iterator[Sandbox]:
    from askwire.sandbox import Sandbox
    from askwire.sandbox._demo import sample_agents
    from askwire.sandbox._demo.scripted import ScriptedModel
    from askwire.sandbox._sandbox import sample_people

    with ExitStack() as cleanup:
        # SIGINT too: a shell starts a background job with it ignored.
        for number in (signal.SIGINT, signal.SIGTERM):
            cleanup.callback(signal.signal, number, signal.signal(number, signal.default_int_handler))
        with output.console(stderr=True).status("Deploying the stack to a local AWS emulator"):
            # On the page ana is one person, so she gets one vote, whichever platform she uses.
            config = {"people": sample_people(), **config}
            # The sample gate names the sample people.
            if config["people"] == sample_people():
                config = {"gates": {"prod": SAMPLE_GATE}, **config}
            config = sample_agents.with_samples(config, cleanup.enter_context(ScriptedModel()))
            box = cleanup.enter_context(Sandbox(config, port=port))
            sample_agents.deploy(box)
        yield box


def program() -> str:
    """Return this command as it was typed. After `make demo` it is in .venv, and not on the PATH."""
    typed = Path(sys.argv[0])
    return shlex.quote(sys.argv[0]) if typed.name == "askwire" and not typed.is_absolute() else "askwire"


def _introduce(box: Sandbox) -> None:
    output.say(("askwire sandbox", "bold"), " is running. Ctrl-C stops it.")
    output.say()
    output.say("To ask from another terminal, paste this there:")
    output.say()
    for name, value in box.env.items():
        output.say((f"export {name}={shlex.quote(value)}", "dim"))
    output.say((f'{program()} ask "slack:#ops" "Is staging green?"', "cyan"))
    output.say()
    output.say("Answer on the chat page: ", (box.url, "bold underline"))

"""The options of the commands that ask and send. To add one, add an entry to `OPTIONS`."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any, NamedTuple

import typer

from askwire._cli import arguments, files, form_file

# The commands that an option can belong to.
ASK, APPROVE, START, SEND, MAIL_ASK, MAIL_SEND = "ask", "approve", "start", "send", "mail ask", "mail send"
_ASKS = (ASK, APPROVE, START)
_ALL = (*_ASKS, SEND, MAIL_ASK, MAIL_SEND)
# The panels of the help.
_WHO, _HOW, _WHAT = "Who may answer", "Getting an answer", "Content"


class Option(NamedTuple):
    commands: tuple[str, ...]
    annotation: Any
    default: Any = None
    # Turns what Typer parsed into what the client takes. It is not called if the option is absent.
    convert: Callable[[Any], Any] = lambda value: value


def _one(kind: Any, *flags: str, help: str, panel: str | None = None, **settings: Any) -> Any:
    return Annotated[kind, typer.Option(*flags, help=help, rich_help_panel=panel, **settings)]


def _many(*flags: str, metavar: str, help: str, panel: str | None = None) -> Any:
    return _one(list[str] | None, *flags, metavar=metavar, help=f"{help} Repeat for more.", panel=panel)


# By the name of the client's keyword argument, in the order of the help.
OPTIONS = {
    "timeout_s": Option(
        (*_ASKS, MAIL_ASK),
        _one(
            float | None,
            "--timeout",
            "-t",
            metavar="SECONDS",
            parser=arguments.timeout,
            help="How long it stays open, such as `90` or `10m`. Default: 120.",
        ),
    ),
    "choices": Option(
        (ASK, START, MAIL_ASK),
        _many("--choice", "-c", metavar="LABEL", help="A button, and an answer to allow."),
    ),
    "form": Option(
        (*_ASKS, MAIL_ASK),
        _one(
            str | None,
            "--form",
            metavar="FILE",
            help="A JSON Schema of values to ask for, or to approve. They are printed as JSON.",
        ),
        convert=form_file.read,
    ),
    "approval": Option((START, MAIL_ASK), _one(bool | None, "--approval", help="Ask for an approval.")),
    "subject": Option(
        (*_ASKS, MAIL_ASK),
        _one(str | None, "--subject", metavar="TEXT", help="What is approved, such as a commit."),
    ),
    "quorum": Option(
        (APPROVE, START),
        _one(int | None, "--quorum", metavar="N", help="How many different people must approve.", panel=_WHO),
    ),
    "responders": Option(
        _ASKS,
        _many(
            "--responder",
            metavar="WHO",
            help="Who may answer, such as `slack:U123` or `group:oncall`. Default: anyone.",
            panel=_WHO,
        ),
    ),
    "exclude": Option(
        _ASKS, _many("--exclude", metavar="WHO", help="Someone who may not answer.", panel=_WHO)
    ),
    "any_message": Option(
        (ASK, START),
        _one(bool, "--any-message", help="In a group, let the next message answer.", panel=_WHO),
        False,
    ),
    "remind_every_s": Option(
        _ASKS,
        _one(
            float | None,
            "--remind-every",
            metavar="SECONDS",
            parser=arguments.seconds,
            help="Send a reminder this often.",
            panel=_HOW,
        ),
    ),
    "escalate": Option(
        _ASKS,
        _many("--escalate", metavar="SECONDS=TARGET", help="After that long, ask there too.", panel=_HOW),
        convert=arguments.escalations,
    ),
    "notify": Option((*_ASKS, SEND), _many("--notify", metavar="WHO", help="A person or group to mention.")),
    "in_reply_to": Option(
        (MAIL_SEND,),
        _one(str | None, "--in-reply-to", metavar="ID", help="The message or question that this answers."),
    ),
    "markdown": Option(
        (ASK, START, SEND, MAIL_ASK, MAIL_SEND),
        _one(bool | None, "--markdown", help="Format the text as CommonMark.", panel=_WHAT),
    ),
    "fields": Option(
        _ALL,
        _many("--field", metavar="NAME=VALUE", help="A labelled value.", panel=_WHAT),
        convert=files.fields,
    ),
    "code": Option(
        _ALL,
        _one(
            str | None,
            "--code",
            metavar="FILE",
            help="Show it in monospace, without colour codes. `-` reads standard input.",
            panel=_WHAT,
        ),
        convert=files.code,
    ),
    "files": Option(
        _ALL, _many("--file", metavar="PATH", help="A file to attach.", panel=_WHAT), convert=files.files
    ),
    "accept_files": Option(
        (ASK, START, MAIL_ASK),
        _one(bool, "--accept-files", help="A file with no words is an answer too.", panel=_HOW),
        False,
    ),
    "links": Option(
        _ALL, _many("--link", metavar="LABEL=URL", help="A link to add."), convert=arguments.links
    ),
    "key": Option(
        _ALL, _one(str | None, "--key", metavar="KEY", help="The same key and request never post twice.")
    ),
    "context": Option(
        _ASKS,
        _one(str | None, "--context", metavar="JSON", help="Comes back in the outcome's event."),
        convert=arguments.context,
    ),
}


def with_options(command: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command its entries of `OPTIONS`, in place of its parameter `options`.

    The function receives them in that parameter, as keyword arguments for the client.
    """
    chosen = {name: option for name, option in OPTIONS.items() if command in option.commands}

    def decorate(function: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(function)
        def run(**parsed: Any) -> None:
            given = {name: value for name in chosen if (value := parsed.pop(name)) is not None}
            function(**parsed, options={name: chosen[name].convert(value) for name, value in given.items()})

        parameters = []
        for parameter in inspect.signature(function).parameters.values():
            if parameter.name == "options":
                parameters += [
                    parameter.replace(name=name, annotation=option.annotation, default=option.default)
                    for name, option in chosen.items()
                ]
            else:
                parameters.append(parameter)
        # Typer reads both the signature and the annotations.
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return run

    return decorate

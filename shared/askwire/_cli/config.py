"""`askwire config`."""

import json
from typing import Annotated, Any

import tomli_w
import typer

from askwire._cli import output
from askwire._cli.options import AsJson, StackName
from askwire._operator import caller_policy, config_file, tokens
from askwire._operator.config_file import DEFAULT_NAME, Change
from askwire._operator.stack import Stack
from askwire._rules.asks import callers
from askwire._rules.config.config import Config

app = typer.Typer(help="Check, apply and show askwire.toml: home chats, aliases, the send policy and more.")

File = Annotated[str, typer.Argument(metavar="FILE", help="The config file. `-` reads standard input.")]


@app.command()
def check(file: File = DEFAULT_NAME, stack: StackName = None, as_json: AsJson = False) -> None:
    """Name every mistake in a config file. It needs no AWS credentials and no stack.

    Whether the chats that it names exist is for `askwire doctor` to say.
    """
    settings = config_file.settings(Config.parse(config_file.read(file)))
    if as_json:
        output.print_json({"ok": True, "config": settings})
    else:
        sections = ", ".join(f"[{name}]" for name in settings) or "nothing"
        output.say(("✓ ", "green"), f"{file} is valid. It sets {sections}.")


@app.command()
def apply(
    file: File = DEFAULT_NAME,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only print what would change.")] = False,
    stack: StackName = None,
    as_json: AsJson = False,
) -> None:
    """Make a config file the live config, and print what changed. With a mistake, nothing changes.

    The file replaces the whole config. Only a home chat that `askwire connect` chose stays, until
    the file names one on that platform.
    """
    data = config_file.read(file)
    deployed = Stack(stack)
    before = deployed.read_config()
    revoked = tokens.of_removed_callers(deployed, Config.parse(data).callers)
    after = deployed.with_chosen_homes(Config.parse(data)) if dry_run else deployed.apply_config(data)
    changes = config_file.changes(before, after)
    if as_json:
        output.print_json({"applied": not dry_run, "changes": [output.fields(each) for each in changes]})
        return
    for change in changes:
        _show(change)
    for platform in sorted(after.home.keys() - Config.parse(data).home.keys()):
        output.say((f"  home.{platform} stays {after.home[platform]}, as `askwire connect` chose it.", "dim"))
    for token in revoked:
        verb = "would be" if dry_run else "is"
        output.say(f"  The token {token.id} {verb} revoked, as {token.caller} is no longer a caller.")
    count = output.counted(len(changes), "change")
    output.say(f"It would make {count}." if dry_run else f"✓ Applied to {deployed.name}: {count}.")


@app.command()
def policy(
    caller: Annotated[str, typer.Argument(metavar="CALLER", help="A name under [callers].")],
    stack: StackName = None,
    as_json: AsJson = False,
) -> None:
    """Print the IAM policy that lets a role act as one named caller, and as no other."""
    deployed, name = Stack(stack), caller.strip().lower()
    callers.check_admitted(name, deployed.read_config())
    document = caller_policy.iam_policy(deployed, name)
    output.plain(json.dumps(document, indent=None if as_json else 2))


@app.command()
def show(stack: StackName = None, as_json: AsJson = False) -> None:
    """Print the live config as TOML, which `askwire config apply` takes back."""
    settings = config_file.settings(Stack(stack).read_config())
    if as_json:
        output.print_json(settings)
    else:
        output.plain(tomli_w.dumps(settings).rstrip() or "# Nothing is set.")


def _show(change: Change) -> None:
    if change.was is not None:
        output.say((f"- {change.key} = {_value(change.was)}", "red"))
    if change.now is not None:
        output.say((f"+ {change.key} = {_value(change.now)}", "green"))


def _value(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)

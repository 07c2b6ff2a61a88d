"""`askwire token`: bearer tokens for the HTTPS API."""

import time
from typing import Annotated, Any

import typer

from askwire._cli import arguments, output
from askwire._cli.options import AsJson, StackName
from askwire._operator import tokens
from askwire._operator.stack import Stack
from askwire._rules.times import moment, timestamp
from askwire._rules.tokens import Token
from askwire._store.tokens import Tokens

_LONGEST_LIFE_S = 3_650 * 86_400

Caller = Annotated[str, typer.Argument(metavar="CALLER", help="A name under `[callers]`.")]

app = typer.Typer(help="Tokens for the HTTPS API. Each one is a named caller.")


def _lifetime(typed: str) -> float:
    if not 0 < (seconds := arguments.seconds(typed)) <= _LONGEST_LIFE_S:
        raise typer.BadParameter("must be more than 0 and at most 3650d. Leave it out for no expiry.")
    return seconds


@app.command()
def create(
    caller: Caller,
    expires_in: Annotated[
        float | None,
        typer.Option(metavar="DURATION", parser=_lifetime, help="Such as `12h` or `90d`. Default: never."),
    ] = None,
    stack: StackName = None,
    as_json: AsJson = False,
) -> None:
    """Make a token, and print it this once. The stack keeps only its hash.

    `export ASKWIRE_TOKEN=$(askwire token create ci --expires-in 90d)`
    """
    deployed, secret = Stack(stack), tokens.new_secret()
    url = _url(deployed)
    token = tokens.create(deployed, caller, secret, expires_in_s=expires_in)
    if as_json:
        output.print_json({"token": secret, **_facts(token), **({"url": url} if url else {})})
    else:
        output.plain(secret)
        output.note(("✓ ", "green"), f"Made the token {token.id} for {token.caller}. It is shown only once.")
        if url:
            output.note(f"Use it as ASKWIRE_TOKEN, with ASKWIRE_URL={url}")
    if not url:
        output.warn(
            'The HTTPS API is off. Deploy the stack with the parameter HttpApi="true" to use the token.'
        )


@app.command("list")
def list_tokens(stack: StackName = None, as_json: AsJson = False) -> None:
    """List the tokens by id, oldest first. The tokens themselves cannot be shown again.

    An expired token is listed until the next one is created.
    """
    found = Tokens(Stack(stack).table).read()
    if as_json:
        output.print_json([_facts(token) for token in found])
    elif found:
        rows = (
            (token.id, token.caller, output.local_time(moment(token.created_at)), _expiry(token))
            for token in found
        )
        output.table(("ID", "CALLER", "CREATED", "EXPIRES"), rows, cut=False)
    else:
        output.note("There are no tokens. Make one with: askwire token create CALLER")


@app.command()
def revoke(
    caller: Caller,
    id: Annotated[
        str | None, typer.Option("--id", metavar="ID", help="Only this one, as `token list` shows it.")
    ] = None,
    stack: StackName = None,
    as_json: AsJson = False,
) -> None:
    """Revoke all of a caller's tokens, or one. Asks that are open stay open."""
    revoked = tokens.revoke(Stack(stack), caller, id=id and id.strip().lower())
    if as_json:
        output.print_json({"caller": revoked[0].caller, "revoked": [token.id for token in revoked]})
    else:
        output.say(
            ("✓ ", "green"), f"Revoked {output.counted(len(revoked), 'token')} of {revoked[0].caller}."
        )


def _url(stack: Stack) -> str | None:
    """Return the HTTPS API's address, or None if it is off."""
    outputs = {each["OutputKey"]: each["OutputValue"] for each in stack.description.get("Outputs", ())}
    return outputs.get("HttpApiUrl")


def _facts(token: Token) -> dict[str, Any]:
    expiry = {} if token.expires_at is None else {"expires_at": timestamp(token.expires_at)}
    return {"id": token.id, "caller": token.caller, "created_at": timestamp(token.created_at), **expiry}


def _expiry(token: Token) -> output.Part:
    if token.expires_at is None:
        return "never"
    when = output.local_time(moment(token.expires_at))
    return (f"{when} (expired)", "red") if token.is_expired(time.time()) else when

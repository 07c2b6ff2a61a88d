"""The last step of `askwire connect` on a terminal: the operator presses a real button."""

import sys

from askwire._cli import output
from askwire._client.client import Client
from askwire._operator.errors import SetupError
from askwire._operator.stack import Stack
from askwire._rules.asks.outcomes import Cancelled, Outcome, Reply, Timeout

BUTTON = "It works"
WAIT_S = 300


def run(stack: Stack, target: str) -> None:
    """Ask in the chat until the button is pressed. Only a press proves that webhooks reach the stack."""
    try:
        outcome = _ask(stack, target)
        while not isinstance(outcome, Reply | Timeout | Cancelled):
            output.warn(f"The question could not be posted. {outcome.detail}")
            output.note("Fix that, then press Enter to try again. Ctrl-C skips this.")
            if not sys.stdin.readline():
                raise KeyboardInterrupt
            outcome = _ask(stack, target)
    except KeyboardInterrupt:
        output.say(f"\nSkipped. Try it later: askwire ask {target} 'Can you see this?'")
        return
    if not isinstance(outcome, Reply):
        raise SetupError(
            "The credentials are stored, but no press arrived. If you did press, finish the steps above, "
            "then run `askwire doctor --live`."
        )
    output.say(("✓ ", "green"), f"{outcome.by.name} answered, so the connection works.")


def _ask(stack: Stack, target: str) -> Outcome:
    output.note(f"\nNow press “{BUTTON}” in {target}. Ctrl-C skips this.")
    client = Client(stack.name, session=stack.session)
    return client.ask(target, "Press the button to finish connecting askwire.", WAIT_S, choices=[BUTTON])

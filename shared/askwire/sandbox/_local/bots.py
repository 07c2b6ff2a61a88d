"""Choosing the bots to run, and getting their tokens: from a variable, the state file, or the user."""

import os
from collections.abc import Callable, Sequence
from typing import NamedTuple

from askwire._channels.slack.api import Credentials as SlackCredentials
from askwire._channels.telegram.api import Credentials as TelegramCredentials
from askwire._operator import connecting
from askwire._operator.connecting import Dialog, Secret, TokenRefused
from askwire._operator.errors import SetupError
from askwire._operator.platforms import slack as slack_setup
from askwire._operator.platforms import telegram as telegram_setup
from askwire._rules.model import did_you_mean

from . import slack, telegram
from .relay import Relay
from .state import Bot, State, StateFile


class Platform(NamedTuple):
    # Takes the secrets in order.
    relay: Callable[..., Relay]
    secrets: tuple[Secret, ...]
    api_url: str
    first_steps: str


PLATFORMS = {
    "telegram": Platform(
        telegram.TelegramRelay,
        (telegram_setup.TOKEN,),
        TelegramCredentials.model_fields["api_url"].default,
        f"For Slack instead, run `askwire local slack`.\n{telegram_setup.NEW_BOT}",
    ),
    "slack": Platform(
        slack.SlackRelay,
        (slack_setup.TOKEN, slack.APP_TOKEN),
        SlackCredentials.model_fields["api_url"].default,
        slack.new_app_steps(),
    ),
}


def chosen(named: Sequence[str], state: State) -> list[str]:
    """Return the platforms that were named, or else all that have a token, or else Telegram."""
    names = list(dict.fromkeys(name.strip().lower() for name in named))
    if unknown := [name for name in names if name not in PLATFORMS]:
        # The argument is not repeated, since someone may have pasted a token.
        raise SetupError(
            "`askwire local` runs telegram and slack. Discord and WhatsApp need a public address, "
            f"so a deployed stack.{did_you_mean(unknown[0][:40], PLATFORMS)}"
        )
    known = [
        name for name, each in PLATFORMS.items() if name in state.bots or _in_environment(each.secrets[0])
    ]
    return names or known or ["telegram"]


def sign_in(name: str, file: StateFile, dialog: Dialog, *, force: bool) -> tuple[Relay, Bot]:
    """Return a platform's relay, not yet started, and what to remember of its bot."""
    platform, saved = PLATFORMS[name], file.state.bots.get(name)
    api_url = connecting.api_url(name, saved.api_url if saved else platform.api_url)
    if saved is None and not all(map(_in_environment, platform.secrets)):
        dialog.tell(platform.first_steps)
    remembered = {
        secret.variable: saved.secrets[secret.variable]
        for secret in platform.secrets
        if saved and secret.variable in saved.secrets and not _in_environment(secret)
    }
    while True:
        secrets = {
            each.variable: remembered.get(each.variable) or dialog.secret(each) for each in platform.secrets
        }
        try:
            relay = platform.relay(*secrets.values(), api_url=api_url, force=force)
        except TokenRefused as refusal:
            if not remembered:
                raise
            dialog.tell(f"A saved token no longer works. {refusal}")
            remembered = {}
        else:
            home = saved.home if saved and saved.id == relay.id else None
            return relay, Bot(id=relay.id, secrets=secrets, api_url=api_url, home=home)


def _in_environment(secret: Secret) -> bool:
    return bool(os.environ.get(secret.variable, "").strip())

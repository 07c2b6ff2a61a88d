"""What each platform can do. A channel joins the contract suite by adding its row."""

from typing import NamedTuple

import pytest


class Platform(NamedTuple):
    name: str
    # The stand-in's names for the API methods that post and edit. None if messages cannot be edited.
    post: str
    edit: str | None
    # Chats with several people in them, and threads or topics inside those.
    groups: bool
    threads: bool
    # Typed messages reach the bot: quotes, bare messages, stickers. Otherwise text comes through a form.
    typing: bool
    # Other bots' messages reach the bot.
    bots: bool
    signs_time: bool
    # A 429 says how long to wait.
    retry_after: bool
    # A post can be repeated safely, so one whose response was lost is still confirmed.
    reposts: bool
    # A well-formed event of a kind that askwire has never heard of.
    unknown_event: dict


PLATFORMS = [
    Platform(
        "slack",
        post="chat.postMessage",
        edit="chat.update",
        groups=True,
        threads=True,
        typing=True,
        bots=True,
        signs_time=True,
        retry_after=True,
        reposts=False,
        unknown_event={"type": "event_callback", "event": {"type": "hologram_shared"}},
    ),
    Platform(
        "telegram",
        post="sendMessage",
        edit="editMessageText",
        groups=True,
        threads=True,
        typing=True,
        bots=True,
        signs_time=False,
        retry_after=True,
        reposts=False,
        unknown_event={"update_id": 1, "hologram": {"id": 1}},
    ),
    Platform(
        "discord",
        post="create_message",
        edit="edit_message",
        groups=True,
        threads=True,
        typing=False,
        bots=False,
        signs_time=True,
        retry_after=True,
        reposts=True,
        unknown_event={"type": 99, "id": "1", "token": "hologram"},
    ),
    Platform(
        "whatsapp",
        post="messages",
        edit=None,
        groups=False,
        threads=False,
        typing=True,
        bots=False,
        signs_time=False,
        retry_after=False,
        reposts=False,
        unknown_event={"entry": [{"changes": [{"field": "holograms", "value": {}}]}]},
    ),
]


def on_platforms(*needs):
    """Run a test on every platform whose row has all of `needs`."""
    rows = [row for row in PLATFORMS if all(getattr(row, need) for need in needs)]
    return pytest.mark.parametrize("platform", rows, ids=[row.name for row in rows])

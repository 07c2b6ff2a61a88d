"""Stand-ins for Slack, Telegram, Discord and WhatsApp, served on loopback.

They check the product's adapters, so they share no code with them.
"""

from .hub import Chats
from .model import Chat, Link, Message
from .traffic import Call
from .webhooks import SlowWebhook, Webhook

__all__ = ["Call", "Chat", "Chats", "Link", "Message", "SlowWebhook", "Webhook"]

"""A WhatsApp business number: its customers, and the webhooks that it gets."""

from __future__ import annotations

import base64
import hmac
import re
import secrets
import time
from collections.abc import Iterable

import httpx

from askwire._rules.content.files import File

from ..model import Media, Message, Room, Shown, User, bare_links
from ..server import Json
from ..standin import BOT_NAME, SAMPLE_USERS, StandIn, present
from ..webhooks import Signature, Webhook
from .content import TITLES, Template

ACCOUNT_ID, PHONE_NUMBER_ID = "100000000000002", "100000000000001"
_STATUSES_WITHIN_S = 10
FILE = {"id": "1234567890987654321", "sha256": "c2FuZGJveC1zYW5kYm94LXNhbmRib3gtc2FuZGJveC0="}
MEDIA: dict[str, Json] = {
    "sticker": {"type": "sticker", "sticker": FILE | {"mime_type": "image/webp", "animated": False}},
    "voice": {"type": "audio", "audio": FILE | {"mime_type": "audio/ogg; codecs=opus", "voice": True}},
}


class Business(StandIn):
    name = "whatsapp"
    api_path = "/v27.0"
    bot = User(BOT_NAME, "15550100001", 0, is_bot=True)
    receipts = True  # whether `sent` and `delivered` are reported, as `failed` is; a reset leaves it alone

    def new_secrets(self) -> dict[str, str]:
        token = f"EAA{secrets.token_hex(32)}"
        return {"token": token, "app_secret": secrets.token_hex(16), "verify_token": secrets.token_hex(16)}

    def credentials(self) -> dict[str, str]:
        return self.secrets | {"phone_number_id": PHONE_NUMBER_ID}

    def populate(self) -> None:
        self.home = self.direct_room(self.user(SAMPLE_USERS[0]))
        self.templates = {("hello_world", "en_US"): Template("Hello World")}
        self.hosted[FILE["id"]] = File("media", bytes(6448))
        self.refuses_at_once = False  # a closed window fails the call, instead of sending a status later
        self.requires_proof = False  # the app's setting "Require app secret"
        self.quotes_by_user_id = False  # `context.id` embeds the business-scoped id, and so differs

    def ids(self, number: int) -> tuple[str, str]:
        phone = str(int(self.bot.id) + number)
        return phone, phone

    def new_group(self, number: int, name: str) -> Room:
        return self.direct_room(self.user(name))

    def direct_room(self, user: User) -> Room:
        return self.rooms[user.id]

    def find(self, chat: str) -> Room | None:
        digits = re.sub(r"[\s+().-]", "", chat)
        user = next((u for u in self.users.values() if chat == scoped_id(u) or digits == self.phone(u)), None)
        return self.direct_room(user) if user else super().find(chat)

    def phone(self, user: User) -> str:
        return self.ids(user.number)[0]

    def set_phone(self, user: User, known: bool) -> None:
        room, old_id = self.direct_room(user), user.id
        user.has_phone = known
        room.id = user.id = self.phone(user) if known else scoped_id(user)
        self.rooms[old_id] = Room(old_id, user.name, moved_to=room.id)
        self.rooms[room.id], self.users_by_id[user.id] = room, user

    def close_window(self, user: str = SAMPLE_USERS[0], *, at_once: bool = False) -> None:
        """Let 24 hours pass since the user last wrote. Their next message opens the window again."""
        with self.changes.lock:
            self.user(user).has_written, self.refuses_at_once = False, at_once

    def add_template(
        self,
        name: str,
        body: str,
        buttons: Iterable[str] = (),
        language: str = "en_US",
        *,
        status: str = "APPROVED",
        category: str = "UTILITY",
    ) -> None:
        """Add a template, with placeholders such as `{{1}}` and labels of quick-reply buttons."""
        self.templates[name, language] = Template(body, tuple(buttons), status, category)

    def written(
        self,
        room: Room,
        thread: str | None,
        user: User,
        text: str,
        reply_to: Message | None,
        media: Media | None,
    ) -> Webhook:
        content = MEDIA[media] if media else {"type": "text", "text": {"body": text.strip()}}
        return self._incoming(user, content, text.strip(), reply_to, media)

    def pressed(self, message: Message, seen: Json, button: Json, user: User, text: str) -> Webhook:
        tap = button.get("interactive")
        label = tap[tap["type"]]["title"] if tap else button["button"]["text"]
        return self._incoming(user, button, label, message, None)

    def message_forwarded(self, room: Room, thread: str | None, user: User, text: str) -> Webhook:
        content = {"context": {"forwarded": True}, "type": "text", "text": {"body": text.strip()}}
        return self._incoming(user, content, text.strip(), None, None)

    def message_edited(self, message: Message, user: User, text: str) -> Webhook:
        if message.raw["type"] != "text" or message.raw.get("context", {}).get("forwarded"):
            raise ValueError("Only a person's own text can be edited.")
        content = {"type": "text", "text": {"body": text.strip()}}
        message.show(message.raw | content, Shown(text.strip(), links=bare_links(text)))
        edit = {
            "original_message_id": message.id,
            "message": content | present(context=message.raw.get("context")),
        }
        return self._about(message, user, {"type": "edit", "edit": edit})

    def message_deleted(self, message: Message, user: User) -> Webhook:
        return self._about(message, user, {"type": "revoke", "revoke": {"original_message_id": message.id}})

    def _about(self, message: Message, user: User, content: Json) -> Webhook:
        """Build the webhook for a change to a message. The change has an id of its own."""
        return Webhook(self, self._change(user, "messages", _envelope(user) | content), message=message)

    def _incoming(
        self,
        user: User,
        content: Json,
        text: str,
        quoted: Message | None,
        media: Media | None,
        files: Iterable[File] = (),
    ) -> Webhook:
        """Show a person's message in their own chat, whichever chat the quoted message is in."""
        user.has_written, user.blocks_bot = True, False
        raw = _envelope(user) | content
        message = Message(self, self.direct_room(user), raw["id"], user, reply_to=quoted, media=media)
        if quoted:
            quoted_id = quoted.id
            if quoted.from_bot and quoted.room.owner is user:
                address = scoped_id(user) if self.quotes_by_user_id else user.id
                quoted_id = wamid(address, token_of(quoted.id), from_bot=True)
            raw["context"] = {"from": self.bot.id if quoted.from_bot else user.id, "id": quoted_id}
        self.publish(message, raw, Shown(text, links=bare_links(text), files=list(files)))
        return Webhook(self, self._change(user, "messages", raw), message=message)

    def report(self, user: User, id: str, params: Json, failure: int | None) -> None:
        """Send the status webhooks for a message that was accepted."""
        status = {"id": id, "timestamp": str(int(time.time())), "recipient_user_id": scoped_id(user)}
        status |= present(
            recipient_id=user.has_phone and user.id,
            biz_opaque_callback_data=params.get("biz_opaque_callback_data"),
        )
        if failure:
            title = TITLES[failure]
            error = {"code": failure, "title": title, "message": title, "error_data": {"details": title}}
            self.send_later(
                [self._change(user, "statuses", status | {"status": "failed", "errors": [error]})]
            )
        elif self.receipts:
            self.send_later(
                self._change(user, "statuses", status | {"status": s}) for s in ("sent", "delivered")
            )

    def _change(self, user: User, kind: str, item: Json) -> Json:
        profile = {"name": user.name} | present(username=not user.has_phone and user.name)
        contact = present(profile=profile, wa_id=user.has_phone and user.id, user_id=scoped_id(user))
        metadata = {"display_phone_number": self.bot.id, "phone_number_id": PHONE_NUMBER_ID}
        value = {"messaging_product": "whatsapp", "metadata": metadata, "contacts": [contact], kind: [item]}
        entry = {"id": ACCOUNT_ID, "changes": [{"value": value, "field": "messages"}]}
        return {"object": "whatsapp_business_account", "entry": [entry]}

    def post(
        self, url: str, payload: Json | bytes, signature: Signature = "good", retry: int = 0
    ) -> httpx.Response:
        """Let statuses arrive before an answer does. They would, since a person needs time to read."""
        match payload:
            case {"entry": [{"changes": [{"value": {"messages": [{"context": _}]}}]}]}:
                self.courier.catch_up(_STATUSES_WITHIN_S)
        return super().post(url, payload, signature, retry)

    def sign(self, body: bytes, secrets: dict[str, str], at: int) -> dict[str, str]:
        digest = hmac.new(secrets["app_secret"].encode(), body, "sha256")
        return {"X-Hub-Signature-256": f"sha256={digest.hexdigest()}"}

    def wants_retry(self, response: httpx.Response) -> bool:
        return response.status_code != 200

    def verify(self, url: str, verify_token: str | None = None) -> bool:
        challenge = str(secrets.randbits(30))
        token = verify_token or self.secrets["verify_token"]
        query = {"hub.mode": "subscribe", "hub.verify_token": token, "hub.challenge": challenge}
        response = self.courier.request("GET", str(httpx.URL(url).copy_merge_params(query)))
        return response.status_code == 200 and response.text == challenge


def _envelope(user: User) -> Json:
    """Return the sender, time and a new id for an incoming message."""
    sender = present(**{"from": user.has_phone and user.id}, from_user_id=scoped_id(user))
    id = wamid(user.id, secrets.token_hex(10).upper(), from_bot=False)
    return sender | {"id": id, "timestamp": str(int(time.time()))}


def scoped_id(user: User) -> str:
    return f"US.{13491208655302740000 + user.number}"


def wamid(address: str, token: str, *, from_bot: bool) -> str:
    """Build a message id from a phone number or business-scoped id, the direction and a token."""
    middle = bytes([0x15, 0x02 if address.isdecimal() else 0x14, 0, 0x11 if from_bot else 0x12, 0x18])
    packed = b"\x1c\x18%c%b%b%c%b\0" % (len(address), address.encode(), middle, len(token), token.encode())
    return "wamid." + base64.b64encode(packed).decode()


def token_of(id: str) -> str:
    packed = base64.b64decode(id.removeprefix("wamid."))
    return packed[3 + packed[2] + 6 : -1].decode()

"""What each type of WhatsApp message is, and its words as plain text."""

from collections.abc import Iterator
from typing import Any

from askwire._channels.content import Part, labelled

# An `edit` or a `revoke` is reported as a change to the message that it names.
TYPES = {
    **dict.fromkeys(("text", "button", "interactive", "contacts", "location", "edit", "revoke"), Part.WORDS),
    **dict.fromkeys(("audio", "document", "image", "sticker", "video"), Part.FILE),
    **dict.fromkeys(("order", "unknown", "unsupported"), Part.UNREADABLE),
    **dict.fromkeys(("reaction", "request_welcome", "system"), Part.NOTICE),
}
# Several of these can be sent at once. They arrive as separate messages, with nothing that groups them.
ALBUM_TYPES = ("document", "image", "video")

_LOCATION_FIELDS = ("name", "address", "latitude", "longitude", "url")
# These repeat or describe a contact's other fields.
_CONTACT_METADATA = ("name", "type", "wa_id", "country_code", "origin", "vcard")


def text_of(type: str, content: Any) -> str:
    """Return the words in a message's content, which is the field that is named after its type."""
    match type, content:
        case "contacts", list():
            return "\n".join(_contact(each) for each in content if isinstance(each, dict))
        case "location", dict():
            return labelled("Location", *(str(content.get(name, "")) for name in _LOCATION_FIELDS))
        case ("text", {"body": str(text)}) | ("button", {"text": str(text)}) | (_, {"caption": str(text)}):
            return text
    return ""


def _contact(contact: dict[str, Any]) -> str:
    name = contact.get("name")
    full_name = name.get("formatted_name") if isinstance(name, dict) else None
    return labelled("Contact", str(full_name or ""), *_details(contact))


def _details(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from _details(item)
    elif isinstance(value, dict):
        yield from _details([item for name, item in value.items() if name not in _CONTACT_METADATA])

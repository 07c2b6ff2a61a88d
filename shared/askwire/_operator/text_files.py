"""Reading text as editors and shells really save it."""

import json

from askwire._rules.errors import RequestError


def decode(data: bytes, name: str) -> str:
    """Decode UTF-8, UTF-16 or UTF-32 to text with no byte order mark and with line feeds as its line ends."""
    encoding = json.detect_encoding(data)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        # Older code pages are not guessed, because a wrong guess would change a name.
        line = data[: error.start].count(b"\n") + 1
        raise RequestError(
            f"{name}, line {line}: this is not {encoding.upper().removesuffix('-SIG')}. Save it as UTF-8."
        ) from None
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")

"""Checking that a person can tell the labels of choices, options and fields apart."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import combinations

# Characters that draw nothing, though their Unicode category is not "control" or "format".
_BLANK = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2028\u2029\u2065\u2800\u3164\ufe00-\ufe0f\uffa0"
    "\ufff0-\ufff8\U000e0000-\U000e0fff]"
)
# Format characters that are drawn, such as the Arabic number sign, and ordinary white space.
_VISIBLE = "\t\n\r\u0600\u0601\u0602\u0603\u0604\u0605\u06dd\u070f\u0890\u0891\u08e2"

_EMOJI = (
    "\xa9\xae\u203c\u2049\u2122\u2139\u2190-\u27ff\u2900-\u2bff\u3030\u303d\u3297\u3299\U0001f000-\U0001faff"
)
# Arabic, Syriac, N'Ko, the Indic scripts, Tibetan, Myanmar, Khmer and Mongolian.
_JOINING = "\u0620-\u06ff\u0710-\u07ff\u0840-\u0dff\u0f00-\u109f\u1780-\u17ff\u1820-\u18af"
_HAN = "\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
# Invisible characters in the places where emoji and scripts need them.
_NEEDED = re.compile(
    f"(?<=[{_EMOJI}])[\ufe0e\ufe0f]?\u200d(?=[{_EMOJI}])"
    f"|(?<=[{_EMOJI}])[\ufe0e\ufe0f]"
    "|(?<=[0-9#*])\ufe0f(?=\u20e3)"
    f"|(?<=[{_JOINING}])[\u200c\u200d]"
    f"|(?<=[{_HAN}])[\ufe00-\ufe02\U000e0100-\U000e01ef]"
    "|(?<=[\u1820-\u18af])[\u180b-\u180f]"
)
# The flags of England, Scotland and Wales: a black flag, then the region in invisible tag letters.
_REGION_FLAG = re.compile(
    "|".join(
        "\U0001f3f4" + "".join(chr(0xE0000 + ord(letter)) for letter in region) + "\U000e007f"
        for region in ("gbeng", "gbsct", "gbwls")
    )
)

# For each ASCII character, the Cyrillic, Greek and other characters that fonts draw in the same way.
_DRAWN_AS = {
    "A": "\u0410\u0391", "B": "\u0412\u0392", "C": "\u0421\u03f9", "E": "\u0415\u0395", "H": "\u041d\u0397",
    "I": "\u0406\u0399\u04c0", "J": "\u0408\u037f", "K": "\u041a\u039a", "M": "\u041c\u039c", "N": "\u039d",
    "O": "\u041e\u039f\u0555", "P": "\u0420\u03a1", "Q": "\u051a", "S": "\u0405", "T": "\u0422\u03a4",
    "W": "\u051c", "X": "\u0425\u03a7", "Y": "\u04ae\u0423\u03a5", "Z": "\u0396",
    "a": "\u0430\u0251", "c": "\u0441\u03f2", "d": "\u0501", "e": "\u0435", "g": "\u0261",
    "h": "\u04bb\u0570", "i": "\u0456", "j": "\u0458\u03f3", "l": "\u04cf\u01c0",
    "n": "\u0578", "o": "\u043e\u03bf\u0585",
    "p": "\u0440\u03c1", "q": "\u051b", "s": "\u0455", "u": "\u057d", "v": "\u03bd\u0475", "w": "\u051d",
    "x": "\u0445", "y": "\u0443", "-": "\u2010\u2011\u2012\u2013\u2212", "'": "\u2018\u2019\u02bc",
}  # fmt: skip
_TO_ASCII = {ord(other): char for char, others in _DRAWN_AS.items() for other in others}
_SAME_SHAPE = str.maketrans("I|O", "ll0")
# Compatibility forms that look different from the plain character, as a superscript 2 does from 2.
_DISTINCT_FORMS = ("<super>", "<sub>", "<circle>", "<square>", "<fraction>")


def check_visible(label: str) -> str:
    """Refuse a label with an invisible or text direction character that no emoji or script needs."""
    for char in _NEEDED.sub("", _REGION_FLAG.sub("\U0001f3f4", label)):
        if char not in _VISIBLE and (unicodedata.category(char) in ("Cc", "Cf") or _BLANK.match(char)):
            name = f"U+{ord(char):04X} {unicodedata.name(char, '')}".strip()
            raise ValueError(f"holds an invisible or text direction character ({name}). Remove it.")
    return label


def find_lookalikes(labels: Sequence[str]) -> tuple[int, int] | None:
    """Return the positions of the first two labels that look the same, if there are any."""
    shapes = [_shape(label) for label in labels]
    for (first, a), (second, b) in combinations(enumerate(shapes), 2):
        if a.casefold() == b.casefold() or a.translate(_SAME_SHAPE) == b.translate(_SAME_SHAPE):
            return first, second
    return None


def _shape(label: str) -> str:
    """Return the label with each character replaced by the plainest one that looks like it."""
    plain = "".join(
        char
        if unicodedata.decomposition(char).startswith(_DISTINCT_FORMS)
        else unicodedata.normalize("NFKD", char)
        for char in _NEEDED.sub("", label).translate(_TO_ASCII)
    )
    return " ".join(unicodedata.normalize("NFD", plain).translate(_TO_ASCII).split())

"""Home chats that `askwire connect` chose, and the one-time codes that pair a chat as home.

Such a home is written into the live config, and is also stored separately, so that it stays when a
file that names no home on that platform is applied.
"""

import hashlib
import json
import re
import secrets

from askwire._rules.chats.targets import CHAT_PLATFORMS
from askwire._store.table import FORMAT, ConditionFailed, Table

CODE_LASTS_S = 15 * 60
_START = re.compile(r"(?:/start(?:@\w+)? )?`?(pair[0-9a-f]{32})`?")
# The same chat may use a code again, so that a redelivered webhook can finish after a crash.
_SPENDABLE = "#code = :code AND #expires_at > :now AND (attribute_not_exists(#target) OR #target = :target)"


def code_in(text: str) -> str | None:
    """Return the code, if the text is just a code or the /start message that a pairing link sends."""
    found = _START.fullmatch(text.strip())
    return found[1] if found else None


class Homes:
    def __init__(self, table: Table) -> None:
        self._table = table

    def new_code(self, platform: str) -> str:
        """Return a new pairing code, which replaces the platform's last one. Only its hash is stored."""
        code = f"pair{secrets.token_hex(16)}"
        expires_at = int(self._table.clock()) + CODE_LASTS_S
        self._table.put({"pk": f"pairing#{platform}", "code": _hash(code), "expires_at": expires_at})
        return code

    def pair(self, code: str, target: str) -> bool:
        """Make `target` the home chat. Return False if the code is wrong, expired or used by another chat."""
        platform = target.partition(":")[0]
        try:
            spent = self._table.update(
                f"pairing#{platform}",
                "SET #target = :target",
                _SPENDABLE,
                target=target,
                code=_hash(code),
                now=int(self._table.clock()),
            )
        except ConditionFailed:
            return False
        if not spent.get("done"):
            self.choose(platform, target)
            self._table.update(f"pairing#{platform}", "SET #done = :done", done=True)
        return True

    def paired_by(self, platform: str, code: str) -> str | None:
        item = self._table.get(f"pairing#{platform}") or {}
        return item["target"] if item.get("done") and item["code"] == _hash(code) else None

    def choose(self, platform: str, target: str) -> None:
        self._table.put({"pk": f"home#{platform}", "target": target})
        while True:
            was = (self._table.get("config") or {}).get("config", "{}")
            # Edited as plain JSON, so that settings which this version does not know are kept.
            data = json.loads(was)
            data["home"] = {**data.get("home", {}), platform: target}
            text = json.dumps(data, ensure_ascii=False, separators=(",", ":"))
            try:
                # Conditional, so that a config applied just now is not undone.
                self._table.update(
                    "config",
                    "SET #config = :text, #format = :format",
                    "attribute_not_exists(#config) OR #config = :was",
                    text=text,
                    was=was,
                    format=FORMAT,
                )
            except ConditionFailed:
                continue
            return

    def chosen(self) -> dict[str, str]:
        items = self._table.get_many(f"home#{platform}" for platform in CHAT_PLATFORMS)
        return {item["pk"].removeprefix("home#"): item["target"] for item in items}

    def forget(self, platform: str) -> None:
        self._table.put({"pk": f"home#{platform}", "expires_at": self._table.already_expired()})


def _hash(code: str) -> str:
    return hashlib.sha256(code.encode()).hexdigest()

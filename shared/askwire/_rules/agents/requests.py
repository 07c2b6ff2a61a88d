"""The API function's operations on the directory and on mail."""

import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, StrictBool, StrictInt, model_validator

from askwire._rules.parties import MAX_BIO_CHARS, RESERVED_NAMES, is_name
from askwire._rules.request import AgentKey, Key, MessageId, Request, limited

PAGE = 50
MAX_PAGE = 200
# Reading is one transaction, which has room for 100 items.
MAX_INBOX_PAGE = 90


def _name(text: str) -> str:
    name = re.sub(r"^agent\s*:\s*", "", text, flags=re.IGNORECASE)
    if not is_name(name):
        raise ValueError("an agent's name has 1 to 32 of A-Z, a-z, 0-9, _ and -.")
    return name


AgentName = Annotated[str, limited(80, strip=True), AfterValidator(_name)]
Limit = Annotated[StrictInt, Field(ge=1, le=MAX_PAGE)]


class Register(Request):
    """Take a name, and get its key once. With that key, change the bio."""

    op: Literal["register"]
    name: AgentName
    bio: Annotated[str, limited(MAX_BIO_CHARS, strip=True)] = ""
    secret: Annotated[str, Field(pattern="^[0-9a-f]{48}$")] | None = Field(
        default=None,
        description="48 random hexadecimal digits to make the key from, so that a retry is safe.",
    )
    agent_key: AgentKey | None = None

    @model_validator(mode="after")
    def _not_reserved(self) -> Self:
        if self.name.lower() in RESERVED_NAMES:
            raise ValueError(f"name: {self.name!r} is reserved. Choose another.")
        return self


class AsAgent(Request):
    """`whoami` names the key's agent. `unregister` gives up its name, its mail and its open asks."""

    op: Literal["whoami", "unregister"]
    agent_key: AgentKey


class GetAgent(Request):
    """Look up one agent by its name."""

    op: Literal["get_agent"]
    name: AgentName


class ListAgents(Request):
    """A page of the directory, in order of name. The last page has no `cursor`."""

    op: Literal["list_agents"]
    limit: Limit = PAGE
    cursor: AgentName | None = None


class SearchAgents(Request):
    """The agents whose names and bios fit the query, best first."""

    op: Literal["search_agents"]
    query: Annotated[str, limited(4_000)]


class ReadInbox(Request):
    """Take the oldest unread mail. `wait_for_mail` is the same: it never blocks, so call it again."""

    op: Literal["read_inbox", "wait_for_mail"]
    agent_key: AgentKey
    limit: Annotated[StrictInt, Field(ge=1, le=MAX_INBOX_PAGE)] = PAGE
    key: Key | None = Field(
        default=None, description="The same key gets the same mail, so that a retry loses none."
    )
    peek: StrictBool = Field(default=False, description="Leave the mail unread.")


class ListOpenQuestions(Request):
    """The questions that this agent has read, and that still wait for its answer, oldest first."""

    op: Literal["open_questions"]
    agent_key: AgentKey
    limit: Limit = PAGE


class ReadConversation(Request):
    """The latest mail between this agent and another, oldest first. It marks nothing read."""

    op: Literal["read_conversation"]
    agent_key: AgentKey
    name: AgentName
    limit: Limit = PAGE
    before: MessageId | None = None


class GetMessageStatus(Request):
    """Whether a message that this agent sent or received has been read."""

    op: Literal["message_status"]
    agent_key: AgentKey
    id: MessageId

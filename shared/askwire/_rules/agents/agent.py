"""Agents and their mail, as callers see them."""

import hashlib

from pydantic import Field

from askwire._rules.model import Plain


class Agent(Plain):
    name: str
    bio: str


class AgentPage(Plain):
    agents: tuple[Agent, ...]
    cursor: str | None = Field(default=None, description="Pass it to get the next page. Absent on the last.")


class AgentMatches(Plain):
    agents: tuple[Agent, ...] = Field(description="At most 25, best first.")
    matched: int = Field(description="How many matched in all.")


def make_key(name: str, secret: str) -> str:
    return f"{name.lower()}.{secret}"


def registration_of(key: str) -> str:
    """A key's hash is all that is stored of it. With 64 characters, it cannot be taken for a name."""
    return hashlib.sha256(key.encode()).hexdigest()

"""Agents as callers see them, and their keys."""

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
    """Return a key's hash, which is all that is stored of it. It is too long to be a name."""
    return hashlib.sha256(key.encode()).hexdigest()

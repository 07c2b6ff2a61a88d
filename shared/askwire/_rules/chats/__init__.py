"""Chats, people, targets and messages, in terms that fit every platform."""

"""Conversations between people and agents, and the router that finds the right agent."""

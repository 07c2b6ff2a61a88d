"""The rules of conversations: turns, who may start which agent, and the router."""

"""The rules of the agent directory and of mail between agents."""

"""`askwire local`: the sandbox's stack, with real bots in place of the stand-ins."""

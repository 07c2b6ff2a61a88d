"""The model APIs that the router can run on."""

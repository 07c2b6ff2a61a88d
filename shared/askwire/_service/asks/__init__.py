"""The use cases of asks and sends."""

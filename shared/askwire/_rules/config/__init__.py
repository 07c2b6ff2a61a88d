"""The operator's config."""

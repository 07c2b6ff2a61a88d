"""Calls to Step Functions, EventBridge and Lambda."""

"""The rules of an ask: creating, delivering, matching, judging and expiring it."""

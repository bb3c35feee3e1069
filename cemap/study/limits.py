"""Limits that the commands check before they import anything heavy."""

MAX_EXAMPLES = 1_000_000

"""The one kind of error that a user can put right."""


class CemapError(Exception):
    """A mistake in what cemap was given. The message names the cause and the fix."""

"""The one kind of error that a user can put right."""


class CemapError(Exception):
    """A mistake in what cemap was given. The message names the cause and the fix."""


def require_within(least: float, most: float, settings: object, *names: str) -> None:
    """Raises `ValueError`, which the reader of a settings file reports with the setting's place."""
    for name in names:
        value = getattr(settings, name)
        if not least <= value <= most:
            raise ValueError(f"{name} must be from {least:,} to {most:,}, not {value}")

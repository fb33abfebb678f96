"""The one error that bad input raises."""

__all__ = ["InputError"]


class InputError(ValueError):
    """An input is wrong. The message names the input, the cause and the mend."""

    def _render_traceback_(self) -> list[str]:
        """In a notebook, show the message without the package's own frames."""
        return [f"InputError: {self}"]

"""The error that stands for "could not decide"."""


class MrverifyError(Exception):
    """Something kept a command from reaching a verdict. The message names the cause and the next step."""

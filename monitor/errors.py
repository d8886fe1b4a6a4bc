"""The one error that commands report without a traceback."""


class UserError(Exception):
    """Bad usage, input or surroundings. The message names the cause, and the fix if known."""

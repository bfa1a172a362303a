"""The errors that a user can act on."""


class InputError(ValueError):
    """Bad input. The message names the file, the place and the cause; commands exit with 2."""

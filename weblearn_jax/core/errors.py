"""The errors that a user can act on."""


class InputError(ValueError):
    """Bad input. The message names the file, the place and the cause; commands exit with 2."""


class PeerStoppedError(RuntimeError):
    """Another process of a distributed run has failed, or can no longer be reached."""

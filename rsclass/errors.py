"""The errors that a user can cause and mend."""


class RsclassError(Exception):
    """The root of rsclass's errors. The message says what is wrong, in which file, and what to do."""


class InputError(RsclassError, ValueError):
    """A scene, label file, map, model or option cannot be used as it is."""


class OutputError(RsclassError, OSError):
    """A result cannot be written where it was asked for."""

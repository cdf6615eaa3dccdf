"""The errors that a user can cause and mend."""

from rsclass.base.source_names import strip_credentials_in


class RsclassError(Exception):
    """The root of rsclass's errors. The message says what is wrong, in which file, and what to do."""

    def __init__(self, message: str = "") -> None:
        super().__init__(strip_credentials_in(message))  # here, so that no message can forget it


class InputError(RsclassError, ValueError):
    """A scene, label file, map, model or option cannot be used as it is."""


class OutputError(RsclassError, OSError):
    """A result cannot be written where it was asked for."""


class Cancelled(RsclassError):
    """The caller cancelled the job, through `rsclass.progress.cancellable`."""

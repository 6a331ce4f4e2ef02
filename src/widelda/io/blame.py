"""Name, in an error, the options that may have caused it."""

from collections.abc import Iterator
from contextlib import contextmanager

from widelda.io.samples.labels import NameNotFound
from widelda.messages import option


@contextmanager
def naming_options(**options: str | None) -> Iterator[None]:
    """Add the options that were given to any error that does not name them yet.

    They are those that overrule what would be recognised, such as the separator. A wrong one fails
    far from where it is used, with a message such as "It holds no numbers".
    """
    try:
        yield
    except (MemoryError, ModuleNotFoundError, PermissionError):
        raise
    except Exception as error:
        suspects = [
            option(name, value)
            for name, value in options.items()
            if value is not None and option(name) not in str(error)
        ]
        if not suspects:
            raise
        given = " and ".join(suspects)
        if not isinstance(error, ValueError):  # a library's, which `read` quotes in brackets
            raise RuntimeError(f"{error}; it was read with {given}") from error
        text = str(error)
        end = "" if text.endswith((".", "?")) else "."
        message = f"{text}{end} It was read with {given}."
        if isinstance(error, NameNotFound):  # several assays are read by catching this very error
            error.args = (message,)
            raise
        raise ValueError(message) from error

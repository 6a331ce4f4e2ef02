"""Libraries that only some formats need."""

from importlib import import_module
from types import ModuleType


def import_extra(module: str, extra: str) -> ModuleType:
    """Import a library, or say how to install it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"Reading this file needs {module}. Install it with: pip install {module}. "
            f"It is also in the extra widelda[{extra}].",
            name=error.name,
        ) from None

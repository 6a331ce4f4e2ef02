"""The one form of the sentences that the terminal, the JSON and the report all show."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Note:
    """An adjustment that was made or, with `is_caution`, something that could undo the result."""

    text: str
    is_caution: bool = False

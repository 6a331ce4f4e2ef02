"""The one form of the sentences that the terminal, the JSON and the report all show."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Note:
    """An adjustment that was made or, with `is_caution`, something that could undo the result.

    `advice` says which option to pass. It is kept apart, since a paper's methods leave it out.
    A note that `needs_finding` is shown only where the classes differ.
    """

    text: str
    is_caution: bool = False
    advice: str = ""
    needs_finding: bool = False

    def worded(self, with_advice: bool) -> str:
        return f"{self.text} {self.advice}" if with_advice and self.advice else self.text

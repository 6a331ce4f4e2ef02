"""`widelda demo`."""

from pathlib import Path
from typing import Annotated

import typer

from widelda.cli.analyze import run
from widelda.cli.options import AsJson, Out, Seed, stated


def demo(
    name: Annotated[
        str, typer.Argument(metavar="[NAME]", help="needle, iris or digits.")
    ] = "needle",
    out: Out = Path("widelda-demo"),
    seed: Seed = None,
    as_json: AsJson = False,
) -> None:
    """Analyse a built-in example, to see what the results look like.

    needle hides one telling feature among 1,000; iris and digits come with scikit-learn.

    \b
    Examples:
      widelda demo
      widelda demo digits --out digits-results
    """
    options = stated(example=name, seed=seed)
    run("demo", options, out, as_json, title=f"The {name} example")

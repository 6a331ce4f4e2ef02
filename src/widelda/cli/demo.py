"""`widelda demo`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from widelda.cli.analyze import Out, Seed, run
from widelda.cli.options import AsJson

if TYPE_CHECKING:
    from widelda.io.dataset import Dataset

_ABOUT = {
    "needle": "The needle example is simulated: only the last feature, x999, differs between the "
    "classes, and no classifier can do better than 1.4% error.",
    "iris": "The iris example is Anderson's flowers (Fisher, 1936), as bundled with scikit-learn.",
    "digits": "The digits example is handwriting in 8 × 8 pixels (Alpaydin and Kaynak, 1998), as "
    "bundled with scikit-learn.",
}


def demo(
    name: Annotated[
        str, typer.Argument(metavar="[NAME]", help="needle, iris or digits.")
    ] = "needle",
    out: Out = Path("widelda-demo"),
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Analyse a built-in example, to see what the results look like.

    needle hides one telling feature among 1,000; iris and digits come with scikit-learn.

    \b
    Examples:
      widelda demo
      widelda demo digits --out digits-results
    """
    if name not in _ABOUT:
        raise ValueError(f"There is no example {name!r}. Choose one of {', '.join(_ABOUT)}.")
    run(example(name), ["demo", name], out, seed, as_json, f"The {name} example")


def example(name: str) -> "Dataset":
    from dataclasses import replace

    import numpy as np

    from widelda.datasets import make_needle
    from widelda.io.in_memory import as_dataset

    if name == "needle":
        X, y = make_needle(random_state=0)
        classes, features = np.array(["A", "B"]), [f"x{j}" for j in range(X.shape[1])]
    else:
        from sklearn import datasets

        bunch = getattr(datasets, f"load_{name}")()
        X, y, features = bunch.data, bunch.target, bunch.feature_names
        classes = bunch.target_names.astype(str)
    samples = [f"sample {number}" for number in range(1, len(y) + 1)]
    dataset = as_dataset(X, classes[y], feature_names=features, sample_names=samples)
    return replace(dataset, notes=(_ABOUT[name],))

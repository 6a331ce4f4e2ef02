"""What is settled about the classifier itself. All that it learns is left to the folds."""

from widelda.io.cells.numbers import as_text, as_texts
from widelda.io.matching import find_class
from widelda.messages import listed, option
from widelda.planning.decision import Decision, Options
from widelda.study.inputs import check_priors
from widelda.study.route import Route
from widelda.study.study import Study


def decide_route(study: Study, options: Options) -> tuple[Route, Decision]:
    n, p = study.X.shape
    if "route" in options:
        return Route(options["route"] == "iterative", n), Decision.stated("route", options["route"])
    route = Route.of(study.X)
    if route.is_iterative:
        return route, Decision.inferred(
            "route", "iterative", f"both sides of {n:,} × {p:,} are long"
        )
    return route, Decision.inferred("route", "exact", f"{n:,} × {p:,} can be decomposed")


def decide_model(options: Options, study: Study, positive: list[Decision]) -> list[Decision]:
    """The kind of rule, its size, and any rate that its threshold aims at."""
    topics = "sensitivity", "specificity", "max_features"
    decisions = [Decision.stated(topic, options[topic]) for topic in topics if topic in options]
    for rate in topics[:2]:
        if rate in options and (not positive or positive[0].source == "default"):
            raise ValueError(
                f"{option(rate)} is the rate of one class. Name it with {option('positive')}: "
                f"one of {listed(study.classes)}."
            )
    if "max_features" in options and options.get("model") != "linear":
        return [*decisions, Decision.inferred("model", "linear", "a signature is a linear rule")]
    return [*decisions, Decision.or_default("model", options, "auto")]


def decide_priors(options: Options, study: Study) -> list[Decision]:
    """The user's priors, if any, with their names as the study's classes have them."""
    if "priors" not in options:
        return []
    priors, classes = options["priors"], study.classes.tolist()
    if isinstance(priors, dict):
        texts = as_texts(study.classes).tolist()
        places = {name: find_class(as_text(name), texts) for name in priors}
        priors = {name if at is None else classes[at]: priors[name] for name, at in places.items()}
    try:
        check_priors(priors, study.classes, study.labels.counts)
    except ValueError as error:
        raise ValueError(f"{error} Change {option('priors')} to suit.") from None
    return [Decision.stated("priors", priors)]

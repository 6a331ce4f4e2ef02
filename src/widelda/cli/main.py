"""The `widelda` command. Commands import the numerical stack only when they run."""

import atexit
import gc
import io
import sys
import warnings
from collections.abc import Sequence
from typing import Annotated, NoReturn

import typer

from widelda import __version__
from widelda.cli.analyze import analyze
from widelda.cli.compare import compare
from widelda.cli.demo import demo
from widelda.cli.forecast import forecast
from widelda.cli.inspect import inspect
from widelda.cli.predict import predict
from widelda.cli.project import project
from widelda.cli.terminal import say, tell
from widelda.cli.validate import validate
from widelda.messages import at_command_line

app = typer.Typer(
    add_completion=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(analyze)
app.command()(demo)
app.command()(predict)
app.command()(compare)
app.command()(validate)
app.command()(forecast)
app.command()(project)
app.command()(inspect)


def _show_version(wanted: bool) -> None:
    if wanted:
        say(f"widelda {__version__}")
        raise typer.Exit


@app.callback()
def widelda(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Find out whether classes can be told apart in a table with few samples and many features,
    how well that holds on new samples, and which features carry it.

    \b
    Examples:
      widelda demo
      widelda analyze table.csv --label diagnosis
      widelda analyze counts.tsv --samples sheet.csv --label condition --out results
      widelda predict results/model.widelda new_samples.csv
      widelda validate results/model.widelda other_cohort.csv
    """


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command and exit: with 0, with 2 for bad input, or with 130 after Ctrl-C."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # Python would otherwise spend 0.3 s at its exit looking for garbage among the libraries.
    atexit.register(gc.freeze)
    token = at_command_line.set(True)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: tell(f"Warning: {message}")
            app(arguments, prog_name="widelda")
    except KeyboardInterrupt:
        sys.exit(130)
    except OSError as error:
        _stop(f"{error.filename}: {error.strerror}." if error.filename else str(error))
    except MemoryError as error:
        _stop(str(error) or "There is not enough memory for this job.")
    except (ValueError, ModuleNotFoundError) as error:
        _stop(str(error))
    finally:
        at_command_line.reset(token)


def _stop(message: str) -> NoReturn:
    tell("Error: " + " ".join(message.splitlines()))
    sys.exit(2)

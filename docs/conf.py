"""Sphinx settings. The API pages come from the docstrings, and commands.md from `--help`."""

from typer.main import get_group
from typer.testing import CliRunner

import widelda
from widelda.cli.main import app

project = "widelda"
release = widelda.__version__
extensions = ["myst_parser", "numpydoc", "sphinx.ext.autodoc"]

html_theme = "furo"
html_show_copyright = False
default_role = "code"  # `name` in a docstring
smartquotes = False  # "auto" and --flag must stay as they are typed
myst_heading_anchors = 3

autodoc_typehints = "none"  # the docstrings give the types in words
autodoc_member_order = "bysource"
autodoc_default_options = {
    # Plumbing, scikit-learn's and our own, that users do not call.
    "exclude-members": "fit_study, novelty, share_of_gaps, set_fit_request, "
    "set_partial_fit_request, set_score_request, get_metadata_routing"
}
numpydoc_show_class_members = False
toc_object_entries_show_parents = "hide"


def help_of(command):
    shown = CliRunner().invoke(
        app, [command, "--help"], catch_exceptions=False, prog_name="widelda", terminal_width=88
    )
    return f"\n## widelda {command}\n\n```text\n{shown.stdout}```\n"


def append_help(_, page, source):
    if page == "commands":
        source[0] += "".join(map(help_of, get_group(app).commands))


def setup(sphinx):
    sphinx.connect("source-read", append_help)

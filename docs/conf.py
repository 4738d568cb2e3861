"""Sphinx builds the site from the repository's root, so that the same links work in both."""

import logging

from docutils import nodes
from docutils.parsers.rst import Directive
from typer.main import get_command

from bayes_pp.cli.app import app

logging.getLogger("pytensor.configparser").setLevel(logging.WARNING)

project = html_title = "bayes_pp"
extensions = [
    "myst_nb",
    "sphinx.ext.autodoc",
    "sphinx.ext.napoleon",
    "sphinx_copybutton",
    "sphinx_external_toc",
]
include_patterns = ["*.md", "docs/**", "models/*.md", "notebooks/*.ipynb"]
external_toc_path = "docs/contents.yml"

myst_heading_anchors = 4
nb_execution_mode = "off"  # notebooks/run.py saves their outputs
suppress_warnings = ["misc.highlighting_failure"]

default_role = "code"
autodoc_default_options = {"members": True, "member-order": "bysource"}
autodoc_typehints = "none"  # the docstrings give types with their shapes
napoleon_custom_sections = [("Attributes", "params_style")]
napoleon_google_docstring = False
napoleon_use_param = False  # so that "X, y" stays one entry
napoleon_use_rtype = False
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_static_path = ["style.css"]
html_css_files = ["style.css"]
html_show_copyright = False
copybutton_exclude = ".gp, .go"


class CommandHelp(Directive):
    """A section for each command, with its arguments and flags as `--help` explains them."""

    def run(self):
        return [command_section(*entry) for entry in get_command(app).commands.items()]


def command_section(name, command):
    section = nodes.section(ids=[name])
    section += nodes.title(text=f"bayes-pp {name}")
    section += nodes.paragraph(text=command.help)
    panels = {"Arguments": []}
    for option in command.params:
        item = nodes.definition_list_item()
        item += nodes.term("", "", nodes.literal(text=usage(option)))
        item += nodes.definition("", nodes.paragraph(text=meaning(option)))
        panels.setdefault(option.rich_help_panel or "Arguments", []).append(item)
    for title, items in panels.items():
        section += nodes.rubric(text=title)
        section += nodes.definition_list("", *items, classes=["simple"])
    return section


def usage(option):
    flags = [flag for flag in option.opts + option.secondary_opts if flag.startswith("-")]
    return f"{', '.join(flags)} {option.metavar}".strip()


def meaning(option):
    if option.default is None or isinstance(option.default, bool):
        return option.help
    return f"{option.help} Default: {option.default}."


def keep_summary_whole(sphinx, what, name, member, options, lines):
    """Napoleon would take the words before a colon for the attribute's type."""
    if what in ("attribute", "property") and lines and ":" in lines[0]:
        lines[0] = f": {lines[0]}"


def setup(sphinx):
    sphinx.connect("autodoc-process-docstring", keep_summary_whole, priority=400)
    sphinx.add_directive("command-help", CommandHelp)

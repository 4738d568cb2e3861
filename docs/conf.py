"""Sphinx builds the site from the repository's root, so that the same links work in both."""

import logging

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
napoleon_use_ivar = True
napoleon_use_rtype = False
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_show_copyright = False
copybutton_exclude = ".gp, .go"

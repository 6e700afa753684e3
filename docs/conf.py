"""Sphinx settings. Build with: sphinx-build -W docs docs/_build"""

import re

import skevo

project = "skevo"
release = skevo.__version__

extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
exclude_patterns = ["_build"]
html_theme = "furo"
myst_heading_anchors = 3

default_role = "literal"
autodoc_default_options = {"members": True}
autodoc_typehints = "none"  # The docstrings give the types, with shapes.
napoleon_google_docstring = False
napoleon_use_ivar = True
strip_signature_backslash = True  # Without it, attributes lose their last underscore.


def escape_fitted_names(app, what, name, obj, options, lines):
    """In a shape such as (n_features_in_,), the last underscore would make a link."""
    for i, line in enumerate(lines):
        if line.startswith(":vartype"):
            lines[i] = re.sub(r"(?<=[a-z])_(?=[,)])", r"\\_", line)


def skip_scikit_learn(app, what, name, obj, skip, options):
    """Its methods' docstrings link into its own manual."""
    return (getattr(obj, "__module__", None) or "").startswith("sklearn") or None


def setup(app):
    app.connect("autodoc-skip-member", skip_scikit_learn)
    app.connect("autodoc-process-docstring", escape_fitted_names, priority=600)  # after Napoleon

"""Sphinx settings. Build with: sphinx-build -W docs docs/_build"""

import skevo

project = "skevo"
release = skevo.__version__

extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
exclude_patterns = ["_build"]
html_theme = "furo"
myst_heading_anchors = 3

default_role = "literal"
# scikit-learn adds these methods, whose docstrings link into its own manual.
autodoc_default_options = {
    "members": True,
    "exclude-members": "set_fit_request, set_predict_request, set_score_request",
}
autodoc_member_order = "bysource"
autodoc_preserve_defaults = True
autodoc_typehints = "none"  # The docstrings give the types, with shapes.
napoleon_google_docstring = False
napoleon_use_ivar = True

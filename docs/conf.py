"""Sphinx settings."""

from dbnets_astro import __version__

project = "dbnets-astro"
author = "The dbnets-astro developers"
copyright = f"2027, {author}"
release = __version__

extensions = [
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "numpydoc",
    "pytest_doctestplus.sphinx.doctestplus",
]
default_role = "py:obj"
exclude_patterns = ["_build", "results"]
autodoc_default_options = {"members": True, "member-order": "bysource"}
autodoc_typehints = "none"
numpydoc_show_class_members = False
html_theme = "pydata_sphinx_theme"
html_theme_options = {"header_links_before_dropdown": 4}

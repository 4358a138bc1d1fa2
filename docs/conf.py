"""Sphinx settings: the manual is Markdown, and its reference comes from the docstrings."""

from fuzzyc import __version__

project = "fuzzyc"
release = __version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
default_role = "literal"
myst_heading_anchors = 3

autodoc_default_options = {
    "members": True,
    # All but scikit-learn's own methods, whose docstrings link into its manual.
    "inherited-members": "BaseEstimator,_MetadataRequester,_SetOutputMixin",
}
autodoc_typehints = "none"
napoleon_custom_sections = [("Attributes", "params_style")]


def setup(app):
    # scikit-learn writes a set_*_request method into each class.
    app.connect("autodoc-skip-member", lambda _, __, name, *___: name.endswith("_request") or None)

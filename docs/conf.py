"""Build the manual with: sphinx-build -W docs docs/_build"""

from importlib import metadata

project = "spectral-bai"
author = "The spectral-bai developers"
release = version = metadata.version(project)

extensions = ["myst_parser"]
exclude_patterns = ["_build"]
myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 3

html_show_copyright = False
html_theme_options = {"page_width": "1100px"}

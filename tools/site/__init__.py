"""Builds the published site: the manual, with the report and asv's pages beside it.

    python -m tools.site [-o FOLDER]

`sources` copies the Markdown and all that it links to, and `build` has Zensical render that.
"""

"""`optidyno report`: stored results as one page that needs no network and runs no script.

`sources` reads the files, each topic's module turns them into cards, and `page` lays those out.
"""

"""The code that runs beside a benchmark, in the environment of the side being measured.

That environment may lack optidyno, or hold another commit of it, so this package is loaded by its
path and imports only asv_runner, the standard library and itself. It must run on Python 3.10.
"""

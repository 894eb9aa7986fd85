"""The code that runs beside a benchmark, in the environment of the side being measured.

That environment may lack optidyno, or hold another commit of it, so this package is loaded by its
path. It imports only the standard library, itself, and asv_runner or pytest, and must run on
Python 3.10. `server` forks the workers, and `tasks` answers the gate's requests. `asv_suite` and
`pytest_suite` each list their benchmarks, and hand one over as a `prepared.Prepared`.
"""

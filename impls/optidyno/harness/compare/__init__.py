"""`optidyno bench`: optidyno, its peers and a user's own optimiser, on the same work.

A workload, in `workloads/`, owns the problem, the budget and the score. A contender, in
`contenders/`, is a function that is handed the problem. `runner.py` gives each pair a row, and
`store.py` writes and reads the rows. The asv suite pins its own work, apart from all this.
"""

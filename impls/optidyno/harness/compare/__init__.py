"""`optidyno bench`: the backends beside their peers. The asv suite pins its own work.

Each system has a module of its name, whose `plan` lists the steps for a `Request`.
"""

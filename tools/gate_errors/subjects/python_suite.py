"""A plain asv suite, with nothing in it for the gate."""

import work


def time_work(name: str) -> None:
    work.run(name)


time_work.params = list(work.WORK)

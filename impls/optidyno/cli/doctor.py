"""List the backends, devices and meters here, with the remedy for each missing one."""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It takes none."""


def run(arguments: argparse.Namespace) -> int:
    from optidyno.harness.doctor import examine

    for heading, findings in examine().items():
        print(heading)
        for name, why_not, detail in findings:
            state = "unavailable" if why_not else "ok"
            print(f"  {name:<16} {state:<12} {why_not or detail}".rstrip())
    return 0

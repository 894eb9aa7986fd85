"""Runs the step that action.yml names."""

import sys

from optidyno.core.errors import OptidynoError
from optidyno.harness.action import steps

if __name__ == "__main__":
    try:
        sys.exit({"gate": steps.gate, "comment": steps.comment}[sys.argv[1]]())
    except (OptidynoError, OSError) as error:
        steps.annotate("error", str(error))
        sys.exit(2)
    except KeyboardInterrupt:
        sys.exit(130)

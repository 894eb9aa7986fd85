"""`python -m optidyno`."""

import sys

from optidyno.cli import main

sys.exit(main())

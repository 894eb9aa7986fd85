import argparse
import sys
from pathlib import Path

from optidyno.core.errors import InvalidInput
from tools.site import __doc__ as about
from tools.site.build import ROOT, build

parser = argparse.ArgumentParser("python -m tools.site", description=about.partition("\n")[0])
parser.add_argument("-o", "--output", type=Path, default=ROOT / ".asv/html", metavar="FOLDER")
output = parser.parse_args().output
try:
    build(output)
except InvalidInput as error:
    sys.exit(f"error: {error}")
print(f"Wrote {output}")

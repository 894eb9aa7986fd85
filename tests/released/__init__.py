"""What each release offered and wrote, which every later one must still offer and open.

`fixtures/` has a file for each version of each format, and a folder for each release, which
`tools/pin_release.py` writes.
"""

from pathlib import Path

FIXTURES = Path(__file__).with_name("fixtures")
RELEASES = sorted(each.parent for each in FIXTURES.glob("*/surface.json"))

from optidyno.core import files
from tools.figures import pages, picture, stored

for page in pages.PAGES:
    if pages.PLACE.search(text := page.read_text(encoding="utf-8")):
        files.write_atomically(page, pages.filled(text, stored.load()))
picture.draw(stored.load(), stored.ROOT / "docs/speed.png")

from optidyno.core.files import write_atomically
from tools.reference import FOLDER, every_page

pages = every_page()
FOLDER.mkdir(exist_ok=True)
for path, text in pages.items():
    write_atomically(path, text)
for path in set(FOLDER.glob("*.md")) - pages.keys():
    path.unlink()

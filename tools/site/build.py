"""Makes the site's three parts, and links each to the others."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from optidyno.core.errors import InvalidInput
from optidyno.harness.report import page
from optidyno.harness.report.sources import gather
from tools.site import sources

ROOT = Path(__file__).parents[2]
MANUAL, REPORT, HISTORY = "index.html", "report.html", "history/index.html"
_HERE = Path(__file__).parent
_TITLES = {MANUAL: "Manual", REPORT: "Report", HISTORY: "History by commit"}
_ASV_NOTE = (
    "Lower is better in every chart. A thumbnail averages the machines, and is empty until there "
    "are results at two commits. Click one for its values on each machine."
)


def build(output: Path, asv_config: Path = ROOT / "asv.conf.json") -> None:
    """Replaces `output`, but only once all is built."""
    if output.exists() and any(output.iterdir()) and not _is_a_site(output):
        raise InvalidInput(f"{output} holds other files; name a new folder, or an earlier site")
    with TemporaryDirectory() as scratch:
        site = manual(ROOT, Path(scratch))
        links = [(_TITLES[each], each) for each in (MANUAL, HISTORY)]
        report = page.render(gather([ROOT / "results"]), links)
        (site / REPORT).write_text(report, encoding="utf-8")
        _history(asv_config, site / HISTORY)
        if output.exists():
            shutil.rmtree(output)
        shutil.move(site, output)


def _is_a_site(folder: Path) -> bool:
    """This one, or what `asv publish` writes alone."""
    return any((each / "asv.js").exists() for each in (folder, (folder / HISTORY).parent))


def manual(root: Path, scratch: Path) -> Path:
    """Builds it under `scratch`, and gives its folder. A broken link or anchor is an error."""
    sources.stage(root, scratch / "pages")
    for name in ("site.css", "favicon.svg"):
        shutil.copy(_HERE / name, scratch / "pages")
    results = [{_TITLES[each]: each} for each in (REPORT, HISTORY)]
    navigation = [{"Overview": sources.INDEX}, *results, *sources.navigation(root)]
    settings = (_HERE / "zensical.yml").read_text(encoding="utf-8")
    config = scratch / "zensical.yml"
    config.write_text(f"{settings}nav: {json.dumps(navigation)}\n", encoding="utf-8")
    _run("zensical", "build", "--strict", "--config-file", config, folder=scratch)
    # Its links would start from the host's root, which under a sub-path is another site.
    (scratch / "site/404.html").unlink()
    return scratch / "site"


def _history(config: Path, index: Path) -> None:
    options = "--no-pull", "--config", config, "--html-dir", index.parent
    _run("asv", "publish", *options, folder=config.parent)
    html = index.read_text(encoding="utf-8")
    tabs = "".join(f'<li><a href="../{n}">{_TITLES[n]}</a></li>' for n in (MANUAL, REPORT))
    for place, added in (
        (r"(?=</head>)", f"<style>{(_HERE / 'asv.css').read_text(encoding='utf-8')}</style>"),
        (r'(?=<li id="nav-li-" )', tabs),
        (r'<div id="summarygrid-display"[^>]*>', f'<p class="note">{_ASV_NOTE}</p>'),
    ):
        if not (found := re.search(place, html)):
            raise InvalidInput(f"asv's page has changed, and has nothing like {place}")
        html = html[: found.end()] + added + html[found.end() :]
    index.write_text(html, encoding="utf-8")


def _run(module: str, *args: str | Path, folder: Path) -> None:
    command = [sys.executable, "-m", module, *args]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise InvalidInput(f"{module} failed:\n{done.stdout}{done.stderr}")

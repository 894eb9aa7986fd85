"""What `make publish` builds, in Chromium. The scripts that asv wants from CDNs come from npm."""

import json
import math
import re
import subprocess
import sys
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest

from optidyno.core.errors import InvalidInput
from optidyno.harness import commits
from tests.harness import scratch
from tests.pages.conftest import program
from tools.site import build

ROOT = Path(__file__).parents[2]
LISTING = json.loads((ROOT / "results/benchmarks.json").read_bytes())
BENCHMARKS = {name: each for name, each in LISTING.items() if name != "version"}
SITE = "http://localhost/project/"  # under a sub-path, as on GitHub Pages
PACKAGES = "jquery@3.3.1 flot@0.8.3 flot-orderbars@1.0.0 stupid-table-plugin@1.1.3"
PACKAGES += " blueimp-md5@2.19.0 bootstrap@3.1.1"
SOURCES = {
    r"jquery-3\.3\.1\.min\.js": "jquery/dist/jquery.min.js",
    r"flot/0\.8\.3/(.*)\.min\.js": r"flot/\1.js",
    r"stupidtable\.min\.js": "stupid-table-plugin/stupidtable.min.js",
    r"blueimp-md5/2\.19\.0/(.*)": r"blueimp-md5/\1",
    r"npm/([\w-]+)@[\d.]+/(.*)": r"\1/\2",
}
TOUR = [
    ("Report", build.REPORT),
    ("Manual", build.MANUAL),
    ("History by commit", build.HISTORY),
    ("Manual", build.MANUAL),
    ("History by commit", build.HISTORY),
    ("Report", build.REPORT),
    ("History by commit", build.HISTORY),
]
"""Each link between the site's three parts."""


@pytest.fixture(scope="module")
def modules(tmp_path_factory):
    folder = tmp_path_factory.mktemp("npm")
    options = ["--prefix", folder, "--ignore-scripts", "--no-audit", "--no-fund", "--silent"]
    subprocess.run([program("npm"), "install", *options, *PACKAGES.split()], check=True)
    return folder / "node_modules"


def configure(**settings):
    config = json.loads((ROOT / "asv.conf.json").read_bytes()) | {"branches": ["HEAD"]}
    scratch.configure(**config | settings | {"html_dir": "html"})
    return Path("html").absolute()


def serve(page, modules, html, index):
    """`index` is asv's. Gives a list, which gains what is asked for in vain."""
    missing = []
    # The CDNs minify some of these files themselves, so npm's copies have other hashes.
    index.write_text(re.sub(r' integrity="sha512[^"]*"', "", index.read_text()))

    def answer(route):
        url = route.request.url
        if url.startswith(SITE):
            path = html / (unquote(urlsplit(url.removeprefix(SITE)).path) or "index.html")
        else:
            (path,) = (
                modules / m.expand(to) for n, to in SOURCES.items() if (m := re.search(n, url))
            )
        missing.extend([url] * (not path.exists()))
        content = {"path": path} if path.exists() else {"status": 404}
        route.fulfill(**content, headers={"Access-Control-Allow-Origin": "*"})

    page.route("**/*", answer)
    return missing


def test_the_whole_site(page, modules, tmp_path, monkeypatch):
    try:
        commits.resolve(ROOT, ["10eb5a2"])
    except InvalidInput:
        pytest.skip("this checkout lacks the project's history")
    monkeypatch.chdir(tmp_path)
    html = configure(repo=str(ROOT), results_dir=str(ROOT / "results"))
    build.build(html, Path("asv.conf.json").absolute())
    missing, requests = serve(page, modules, html, html / build.HISTORY), []
    page.on("request", lambda request: requests.append(request.url))
    the_manual_is_searched_and_fits_a_phone(page)
    assert not missing and all(each.startswith(SITE) for each in requests)

    for title, place in TOUR:
        page.get_by_role("link", name=title, exact=True).first.click()
        page.wait_for_url(lambda url, place=place: url.partition("#")[0] == SITE + place)
        page.wait_for_load_state("networkidle")
    the_history_has_readable_names_and_units(page)


def the_manual_is_searched_and_fits_a_phone(page):
    page.set_viewport_size({"width": 360, "height": 800})
    for place in ("", "docs/reference/de.html", "docs/performance.html"):
        page.goto(SITE + place, wait_until="networkidle")
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, place
    assert page.locator("article img").first.evaluate("image => image.naturalWidth")
    page.set_viewport_size({"width": 1400, "height": 900})
    page.locator(".md-search__button").click()
    page.get_by_placeholder("Search").fill("why_no_energy")
    page.locator("a[href*='reference/meter.html'][href*='#meterwhy_no_energy']").first.click()
    page.locator("h2", has_text="meter.why_no_energy").wait_for()
    page.wait_for_load_state("networkidle")
    assert page.url.startswith(f"{SITE}docs/reference/meter.html")


def the_history_has_readable_names_and_units(page):
    page.locator("#summarygrid-display canvas").first.wait_for()
    shown = page.locator("#summarygrid-display").inner_text()
    assert all(each["pretty_name"] in shown for each in BENCHMARKS.values())

    page.get_by_text(BENCHMARKS["de.Cpu256.track_time"]["pretty_name"]).first.click()
    label = "$('#main-graph').data('plot')?.getYAxes()[0].options.axisLabel"
    assert page.wait_for_function(label).json_value() == "seconds/evaluation"
    page.goto(f"{SITE}{build.HISTORY}#/summarylist")
    page.locator("#summarylist-body td").first.wait_for()


def test_regressions_lists_every_metric_that_got_worse_and_no_other(
    page, modules, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    scratch.git("init", "-qb", "main")
    hashes = [scratch.commit() for _ in range(8)]
    scratch.write("results/benchmarks.json", json.dumps(LISTING))
    for machine, factor in (("worse", 2), ("better", 0.5)):
        scratch.write(
            f"results/{machine}/machine.json", json.dumps({"machine": machine, "version": 1})
        )
        for day, commit in enumerate(hashes):
            value = factor if day >= 4 else 1
            results = {
                name: [[value] * math.prod(map(len, n["params"])), n["params"], n["version"]]
                for name, n in BENCHMARKS.items()
            }
            stored = {"commit_hash": commit, "date": day * 10**8, "params": {"machine": machine}}
            stored |= {"version": 2, "python": "3", "env_name": "e", "requirements": {}}
            stored |= {"result_columns": ["result", "params", "version"], "results": results}
            stored |= {"env_vars": {}, "durations": {}}
            scratch.write(f"results/{machine}/{commit[:8]}-e.json", json.dumps(stored))
    html = configure()
    subprocess.run([sys.executable, "-m", "asv", "publish", "--no-pull"], check=True)
    serve(page, modules, html, html / "index.html")
    page.goto(f"{SITE}#/regressions")
    rows = page.locator("#regressions-body tbody tr")
    rows.first.wait_for()
    texts = rows.all_inner_texts()
    assert {re.match(r"[\w.]+", each)[0] for each in texts} == BENCHMARKS.keys()
    assert all("2.00x" in each and hashes[4][:8] in each for each in texts)
    listed = json.loads(Path("html/regressions.json").read_text())["regressions"]
    assert {graph.split("/")[2] for _, graph, *_ in listed} == {"machine-worse"}

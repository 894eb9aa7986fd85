"""`optidyno report`, in Chromium."""

import json
import shutil
from pathlib import Path

import pytest

from optidyno.cli import main
from tests.harness import scratch
from tests.harness.history import foreign

ROOT = Path(__file__).parents[2]
MARKUP = "</svg></td><img src=x onerror=alert(1)>$\\frac$ {{ 7 * 7 }} & 日本"
CLIPPED = """() => [...document.querySelectorAll("svg text")].filter(text => {
  const own = text.getBoundingClientRect(), all = text.ownerSVGElement.getBoundingClientRect();
  return own.left < all.left - 1 || own.right > all.right + 1 || own.bottom > all.bottom + 1;
}).map(text => text.textContent)"""


def show(page, *sources):
    assert main(["report", *map(str, sources)]) == 0
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(address := Path("report.html").absolute().as_uri())
    assert requests == [address]


def test_the_stored_results_at_both_widths(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    show(page, ROOT / "results")
    for system in ("de", "boolgp", "bayes", "nemo"):
        for title in ("Backends against peers", "against energy", "over seeds", "History on"):
            topics = page.locator(f"#{system} .topic", has=page.locator("h3", has_text=title))
            assert topics.first.locator("svg").first.is_visible(), (system, title)
    published = page.locator("#published .topic")
    assert [each.locator("figure").count() for each in published.all()] == [1, 2, 2, 2]

    stored = json.loads((ROOT / "results/comparisons/de-gpu.json5").read_bytes())
    (work, *_) = stored["systems"]["de"]
    (rate,) = (n["evaluations_per_second"] for n in work["rows"] if n["contender"] == "cupy")
    card = page.locator("#de figure", has_text=work["name"]).first
    assert f"{rate / 1e9:.3g} G" in card.locator("tr", has_text=work["name"]).text_content()

    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    for width in (1280, 360):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") == width
        assert page.evaluate(CLIPPED) == []


@pytest.mark.parametrize("has_results", [True, False])
def test_names_and_messages_stay_text(page, tmp_path, monkeypatch, has_results):
    monkeypatch.chdir(tmp_path)
    if has_results:
        scratch.git("init", "-q")
        stored = json.loads(next(ROOT.glob("results/nvidia*/10eb5a24-*")).read_bytes())
        stored["commit_hash"] = scratch.commit(message=MARKUP)
        stored["params"] |= {"machine": MARKUP, "gpu": MARKUP}
        stored["results"] = {
            "de.GpuSmall.track_error": stored["results"]["de.GpuSmall.track_error"]
        }
        scratch.write("results/any/one.json", json.dumps(stored))
        shutil.copy(ROOT / "results/benchmarks.json", "results")
    else:
        bench = json.loads((ROOT / "tests/released/fixtures/bench-version-1.json").read_bytes())
        bench["machine"] = {"machine": MARKUP, "cpu": MARKUP}
        work = bench["systems"]["de"][0]
        work["name"], work["rows"][0]["contender"] = MARKUP, "<img src=x>$\\frac$"
        scratch.write("my run.json", json.dumps(bench))
    show(page)
    assert page.locator("img, script").count() == 0
    assert MARKUP in page.locator("header").inner_text()
    if has_results:
        assert page.locator("#commits td").all_inner_texts()[1::2] == [MARKUP, MARKUP]
    else:
        assert "<img src=x>$\\frac$" in page.locator("#de svg").first.text_content()


def test_another_project_s_change_point_is_marked_and_named(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    hashes = [*foreign.commit_many(3), *(scratch.commit(message=MARKUP) for _ in range(3))]
    scratch.configure(project=MARKUP)
    foreign.store("results", hashes, {MARKUP: [1.01, 0.99, 1, 2.02, 1.98, 2]})
    show(page)
    assert page.locator("img, script, #de").count() == 0
    assert page.locator("h1").inner_text() == MARKUP
    row = [MARKUP, hashes[3][:7], "worse", "2×", "1 s to 2 s", MARKUP, ""]
    assert page.locator("#changes td").all_inner_texts() == row
    assert page.locator("#history svg text[style*='#b3261e']").text_content() == hashes[3][:7]
    page.set_viewport_size({"width": 360, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert page.evaluate(CLIPPED) == []

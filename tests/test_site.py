"""The manual as a site. tests/pages has it in a browser, with the report and asv's pages."""

from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from bs4 import BeautifulSoup
from markdown_it import MarkdownIt

from optidyno.core.errors import InvalidInput
from tests.harness.scratch import write
from tools.site import build, sources

README = "# Toy\n\n## Manual\n\n| Topic | Pages |\n| --- | --- |\n| First | [a](docs/a.md) |\n"


def parsed(html):
    return BeautifulSoup(html, "html.parser")


def outline(soup):
    """What would differ if a list, a table, a link or an emphasis were read in another way."""
    for each in soup.select(".headerlink"):
        each.extract()
    kinds = "h1, h2, h3, h4, li, th, td, pre, em, strong, a[href]"
    return [(each.name, " ".join(each.get_text().split())) for each in soup.select(kinds)]


def test_every_page_is_published_and_reads_as_on_github(tmp_path):
    site, github = build.manual(build.ROOT, tmp_path), MarkdownIt().enable("table")
    front = parsed((site / "index.html").read_bytes())
    listed = {each["href"].removeprefix("./") for each in front.select(".md-nav a[href]")}
    for source in (build.ROOT / "README.md", *build.ROOT.glob("docs/**/*.md")):
        name = source.relative_to(build.ROOT).with_suffix(".html").as_posix()
        assert name in listed or name == "README.html"
        page = site / name.replace("README", "index")
        article = parsed("<article" + page.read_text("utf-8").partition("<article")[2]).article
        for link in article.select("a[href], img"):
            address = urlsplit(link.get("href") or link["src"])
            assert address.scheme or (page.parent / unquote(address.path or page.name)).is_file()
        assert outline(article) == outline(parsed(github.render(source.read_text("utf-8")))), name


@pytest.fixture
def project(tmp_path, monkeypatch):
    (root := tmp_path / "project").mkdir()
    monkeypatch.chdir(root)
    write("README.md", README)
    return root


def test_folders_programs_and_data_are_published_with_the_pages(project, tmp_path):
    links = "[1](../my%20work) [2](../.ci/run#L1) [3](..#toy) `[no](link)`"
    write("docs/a.md", f"# A\n\n{links}\n\n```\n[nor](this)\n```\n\n| a |\n| - |\n| `b\\|c` |\n")
    write("docs/unlisted.md", "# Unlisted\n")
    write("my work/x.py", "a = b[0](c) < 1\n")
    write("my work/y.csv", "1,2\n")
    write(".ci/run", "make\n")
    assert sources.navigation(project) == [
        {"First": [{"A": "docs/a.md"}]},
        {"More": [{"Unlisted": "docs/unlisted.md"}]},
    ]
    site = build.manual(project, tmp_path)

    def article(name):
        return parsed((site / name).read_bytes()).article

    def targets(name):
        return [unquote(each["href"]) for each in article(name).select("p a, li a")]

    assert targets("docs/a.html") == [
        "../my work/index.html",
        "../ci/run.html",
        "../index.html#toy",
    ]
    assert targets("my work/index.html") == ["x.py.html", "y.csv"]
    assert article("my work/x.py.html").pre.text.strip() == "a = b[0](c) < 1"
    assert (site / "my work/y.csv").read_text() == "1,2\n"
    assert article("docs/a.html").td.text == "b|c"


@pytest.mark.parametrize(
    ("link", "message"),
    [
        ("gone.md", "links to gone.md"),
        ("../results/gone.json5", "links to ../results/gone.json5"),
        ("../..", "not in the project"),
        ("../README.md#gone", "anchor"),
        ("#gone", "anchor"),
    ],
)
def test_a_broken_link_fails_the_build(project, tmp_path, link, message):
    write("docs/a.md", f"# A\n\n[text]({link})\n")
    with pytest.raises(InvalidInput, match=message):
        build.manual(project, tmp_path)


def test_a_folder_of_other_files_is_not_replaced(project):
    with pytest.raises(InvalidInput, match="holds other files"):
        build.build(project)
    assert Path("README.md").read_text() == README

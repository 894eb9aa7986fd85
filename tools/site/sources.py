"""Copies the manual, which is written for GitHub, into the shape that a site needs.

GitHub shows any file or folder that a page links to. So here a folder gets a page that lists it,
a program gets a page that shows it, and any other file is copied. No link leaves the site.
"""

import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote, unquote

from optidyno.core.errors import InvalidInput

INDEX = "README.md"
Navigation = list[dict[str, "str | Navigation"]]

_CODE = r"(?P<code>(?P<ticks>`+)(?s:.*?[^`])(?P=ticks)(?!`))"
_LINK = re.compile(rf"{_CODE}|\]\((?![a-z]+:|#)(?P<path>[^)#\s]+)(?P<anchor>#[^)\s]*)?")
_TOPICS = re.compile(r"^## Manual\n(.*?)(?=^## |\Z)", re.M | re.S)
_LANGUAGES = {".py": "python", ".yml": "yaml", ".toml": "toml", ".cu": "cuda", "": "text"}


def stage(root: Path, folder: Path) -> None:
    """Writes the README, every page in docs/, and whatever their links reach."""
    waiting = [root / INDEX, *root.glob("docs/**/*.md")]
    done: set[Path] = set()
    while waiting:
        source = waiting.pop()
        if source.name == INDEX and source.parent != root:
            source = source.parent
        if source in done:
            continue
        done.add(source)
        (copy := folder / _staged(root, source)).parent.mkdir(parents=True, exist_ok=True)
        if copy.suffix == ".md":
            text, linked = _relinked(root, source, _markdown(root, source))
            copy.write_text(text, encoding="utf-8")
            waiting += linked
        else:
            shutil.copyfile(source, copy)


def navigation(root: Path) -> Navigation:
    """A section for each row of the README's table of topics, and one for any page it lacks."""
    if not (topics := _TOPICS.search(_read(root / INDEX))):
        raise InvalidInput(f"{INDEX} needs a table of the pages, under the heading `## Manual`")
    sections, left = {}, set(root.glob("docs/**/*.md"))
    for row in re.findall(r"^\|.*", topics[1], re.M):
        title = re.sub(r"\]\(.*?\)|[\[`*]", "", row.split("|")[1]).strip()
        linked = dict.fromkeys(_relinked(root, root / INDEX, row)[1])
        # The pages in a folder of the same name follow their index.
        sections[title] = [n for each in linked for n in (each, *_pages_under(each))]
        left -= {*sections[title]}
    sections["More"] = sorted(left)
    return [
        {title: [{_title(root, each): _staged(root, each).as_posix()} for each in pages]}
        for title, pages in sections.items()
        if pages
    ]


def _pages_under(index: Path) -> list[Path]:
    """In the order of its links to them."""
    if index.suffix != ".md":
        return []
    linked = dict.fromkeys(index.parent / each["path"] for each in _links(_read(index)))
    return [each for each in linked if each.parent == index.with_suffix("")]


def _links(text: str) -> Iterator[re.Match[str]]:
    return (each for each in _LINK.finditer(text) if each["path"])


def _read(path: Path) -> str:
    return path.read_text(encoding="utf-8")


def _title(root: Path, source: Path) -> str:
    heading = re.search(r"^# (.*)", _markdown(root, source), re.M)
    return heading[1].replace("`", "") if heading else source.name


def _staged(root: Path, source: Path) -> Path:
    """Where it goes. Zensical passes over names that begin with a dot."""
    path = Path(*(each.lstrip(".") for each in source.relative_to(root).parts))
    if source.is_dir():
        return path / INDEX
    return path.with_name(f"{path.name}.md") if source.suffix in _LANGUAGES else path


def _markdown(root: Path, source: Path) -> str:
    name = source.relative_to(root).as_posix()
    if source.is_dir():
        own = _read(source / INDEX) + "\n## Files" if (source / INDEX).exists() else f"# {name}/"
        files = sorted(each.name for each in source.iterdir())
        shown = (each for each in files if each not in (INDEX, "__pycache__") and each[0] != ".")
        return f"{own}\n\n" + "".join(f"- [`{each}`]({quote(each)})\n" for each in shown)
    if source.suffix in _LANGUAGES:
        return f"# `{name}`\n\n``````{_LANGUAGES[source.suffix]}\n{_read(source)}\n``````\n"
    # In a table, GitHub wants even a bar within code escaped. Python-Markdown would show the \.
    return re.sub(
        r"^\|.*", lambda row: re.sub(_CODE, _bare_bars, row[0]), _read(source), flags=re.M
    )


def _bare_bars(code: re.Match[str]) -> str:
    return code[0].replace("\\|", "|")


def _relinked(root: Path, source: Path, text: str) -> tuple[str, list[Path]]:
    """With its links leading to the copies; and what they led to."""
    folder, linked = source if source.is_dir() else source.parent, []

    def relink(link: re.Match[str]) -> str:
        if link["code"]:
            return link[0]
        target = Path(os.path.normpath(folder / unquote(link["path"])))
        if not (target.is_relative_to(root) and target.exists()):
            where = source.relative_to(root)
            raise InvalidInput(f"{where} links to {link['path']}, which is not in the project")
        linked.append(root / INDEX if target == root else target)
        path = os.path.relpath(_staged(root, target), _staged(root, source).parent)
        anchor = "" if target.is_file() and target.suffix != ".md" else link["anchor"] or ""
        return f"]({quote(Path(path).as_posix())}{anchor}"

    return _LINK.sub(relink, text), linked

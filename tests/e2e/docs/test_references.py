"""The documents point at pages, headings and files that exist, and so does the source."""
import re
import sys

import pytest
from harness import ROOT, ompbpf, run

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
FOLDERS = ["abi", "bpf", "docs", "examples", "mk", "ompt-shim", "packaging", "tests", "user"]
SOURCE_PATH = re.compile(rf"(?<![\w/.-])(?:{'|'.join(FOLDERS)})/[\w/.*-]*[\w/*]")
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.DOTALL | re.MULTILINE)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    """Each link that stays in the project, as a path and an anchor, which may be empty."""
    for target in re.findall(r"\]\((?!https?:)([^)]*)\)", prose(page)):
        path, _, anchor = target.partition("#")
        yield (page.parent / path).resolve() if path else page, anchor


@every_page
def test_links_lead_to_a_file_and_a_heading(page):
    assert [(path, anchor) for path, anchor in links(page)
            if not path.exists() or anchor and anchor not in anchors(path)] == []


@every_page
def test_source_paths_exist(page):
    assert [path for path in SOURCE_PATH.findall(page.read_text())
            if not any(ROOT.glob(path))] == []


def test_every_page_is_linked_from_another():
    linked = {path for page in PAGES for path, _ in links(page) if path != page}
    assert set(PAGES) - linked == set()


def test_pages_that_the_source_names_exist():
    files = [path for folder in FOLDERS for path in (ROOT / folder).rglob("*")
             if path.suffix in (".c", ".h", ".py", ".mk", ".in", ".json")]
    named = {page for path in files for page in re.findall(r"docs/[\w/-]+\.md", path.read_text())}
    assert named and [page for page in named if not (ROOT / page).exists()] == []


def test_the_picture_of_the_source_has_every_folder():
    drawn = " ".join(re.findall(r"[├└]── (.*)", (ROOT / "docs/development.md").read_text()))
    assert [folder.name for folder in (ROOT / "user").iterdir()
            if f"{folder.name}/ " not in drawn] == []


def test_the_changelog_starts_with_this_version():
    newest = re.search(r"^## (.*)", (ROOT / "CHANGELOG.md").read_text(), re.MULTILINE)[1]
    assert ompbpf("--version").stdout == f"ompbpf {newest}\n"


@pytest.mark.parametrize("script", ["bench/bench.py", "casebook/casebook.py"])
def test_the_benchmarks_that_the_manual_names_can_start(script):
    assert "usage:" in run([sys.executable, ROOT / "tests" / script, "--help"]).stdout

"""Writes tables into the benchmarks page, between `<!-- begin NAME -->` and `<!-- end NAME -->`."""

import re
from collections.abc import Mapping
from pathlib import Path

from benchmarks.formatting import format_versions

PAGE_PATH = Path(__file__).parents[1] / "docs" / "benchmarks.md"
SECTION_PATTERN = re.compile(r"<!-- begin (\S+) -->\n.*?<!-- end \1 -->", re.DOTALL)


def to_marker_name(*parts: str) -> str:
    return re.sub(r"[ _]", "-", "-".join(parts))


def find_marker_names(text: str) -> list[str]:
    return SECTION_PATTERN.findall(text)


def replace_sections(text: str, sections: Mapping[str, str]) -> str:
    def replace_section(match: re.Match) -> str:
        if (name := match[1]) not in sections:
            return match[0]
        return f"<!-- begin {name} -->\n\n{sections[name]}\n\n<!-- end {name} -->"

    return SECTION_PATTERN.sub(replace_section, text)


def report_tables(tables: Mapping[str, str], page_path: Path | None) -> None:
    """Print Markdown tables by marker name, and write them into `page_path` if it is given."""
    for name, table in tables.items():
        print(f"\n{name}\n\n{table}")
    if page_path is None:
        return
    text, caption = page_path.read_text(encoding="utf-8"), f"Measured on {format_versions()}."
    sections = {name: f"{table}\n\n{caption}" for name, table in tables.items()}
    page_path.write_text(replace_sections(text, sections), encoding="utf-8")
    published_names = [name for name in find_marker_names(text) if name in tables]
    print(f"\nPublished in {page_path}: {', '.join(published_names) or 'no table'}.")
    if other_names := [name for name in tables if name not in published_names]:
        print(f"Not published, because the page has no marker: {', '.join(other_names)}.")

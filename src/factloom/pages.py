"""Web pages that need no other file. Every value is escaped, so a user's text stays text."""

from pathlib import Path
from typing import Any

from factloom.files import replacing_file


def write_page(path: Path, template: str, **values: Any) -> None:
    from jinja2 import Environment, PackageLoader, StrictUndefined

    environment = Environment(
        loader=PackageLoader("factloom", "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    with replacing_file(path) as scratch, scratch.open("w", encoding="utf-8") as page:
        page.writelines(environment.get_template(template).generate(values))

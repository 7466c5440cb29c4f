"""The report: one HTML file that needs no network."""

import re
from pathlib import Path

import jinja2

import comfy_nodes

from .embedded import embedded_pictures
from .summary import Summary, in_words
from .view import study_view

VIEW_FOLDER = Path(comfy_nodes.__file__).with_name("web") / "study"

_IMPORT = re.compile(r'^import \{[^}]*\} from "\./(\w+\.js)";\n', re.MULTILINE)
TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.filters["in_words"] = in_words
TEMPLATES.policies["json.dumps_kwargs"] = {"separators": (",", ":")}  # Unsorted, so that axes keep their order.


def render_page(summary: Summary, folder: Path) -> str:
    return TEMPLATES.get_template("report.html").render(
        summary=summary,
        study=study_view(summary),
        pictures=embedded_pictures(summary, folder),
        view_script=_view_script(),
        view_style=(VIEW_FOLDER / "view.css").read_text(encoding="utf-8"),
    )


def _view_script() -> str:
    """The view's modules as one, each after those that it imports. So no two may declare the same name."""
    sources: dict[str, str] = {}

    def add(name: str) -> None:
        source = (VIEW_FOLDER / name).read_text(encoding="utf-8")
        for imported in _IMPORT.findall(source):
            if imported not in sources:
                add(imported)
        sources[name] = _IMPORT.sub("", source)

    add("view.js")
    return "\n".join(sources.values())

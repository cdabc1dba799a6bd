"""The Jinja settings that the report and the web pages share, and the report's inline files."""

import base64
import hashlib
from importlib.resources import files

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from prunery.exports.wording import percent
from prunery.metrics import METRICS
from prunery.model.rules import displayed
from prunery.report import wording


def environment(*packages: str) -> Environment:
    """For packages' `templates` folders. Every value is escaped, and a misspelt one fails."""
    templates = Environment(
        loader=ChoiceLoader([PackageLoader(package) for package in packages]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals.update(wording=wording, metrics=METRICS)
    templates.filters.update(
        leaves=wording.leaves,
        short=lambda value: f"{value:,.0f}" if 1e5 <= value < 1e15 else f"{value:,g}",
        percent=percent,
        rows=lambda amount: wording.count(amount, "row"),
        show=displayed,
        whole="{:,}".format,
    )
    return templates


def _static(name: str) -> Markup:
    return Markup(files("prunery.report").joinpath("static", name).read_text("utf-8"))


STYLE = _static("base.css") + _static("report.css")
SCRIPT = _static("report.js")
SCRIPT_SOURCE = f"'sha256-{base64.b64encode(hashlib.sha256(SCRIPT.encode()).digest()).decode()}'"
"""Names the report's script, and no other, in a content security policy."""

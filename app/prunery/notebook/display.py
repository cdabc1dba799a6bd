"""What a notebook shows for a run or a model. Its styles are inline, and users' text is escaped."""

from markupsafe import Markup

from prunery.exports.drawing.svg import draw
from prunery.model.frozen import FrozenModel
from prunery.model.rules import displayed
from prunery.report import wording
from prunery.results.testing import RunResult
from prunery.spec import ResolvedSpec

_LEAVES_DRAWN = 24
_FIGURE = Markup(
    '<tr><th style="text-align:left">{0.title}</th><td style="text-align:left">{0.value}</td>'
    '<td style="text-align:left">{0.detail}</td></tr>'
)


def verdict_html(result: RunResult, spec: ResolvedSpec, model: FrozenModel) -> str:
    findings = [f"{wording.FINDINGS[f.code]}. {f.message}" for f in result.diagnosis]
    left_out = [f"Left out {displayed(name)}: {why}." for name, why in result.left_out.items()]
    items = map(Markup("<li>{}</li>").format, [*findings, *result.notes, *left_out])
    return str(
        Markup("<div><p><b>{}</b></p><table>{}</table><ul>{}</ul>{}</div>").format(
            wording.headline(result, spec),
            Markup().join(map(_FIGURE.format, wording.figures(result))),
            Markup().join(items),
            Markup(tree_html(model)),
        )
    )


def tree_html(model: FrozenModel) -> str:
    return f'<div style="overflow-x:auto;background:#fff">{draw(model, _LEAVES_DRAWN)}</div>'

"""Reading a result as an experienced modeller would, and saying what to do next.

A check takes the `Case` and yields findings. Its sentences claim only what the run measured.
"""

from collections.abc import Callable, Iterable

from prunery.evaluation.diagnosis import ceiling, columns, fit, rows
from prunery.evaluation.diagnosis.case import Case
from prunery.results.tuning import DiagnosisCode, Finding

CHECKS: tuple[Callable[[Case], Iterable[Finding]], ...] = (
    columns.leak,
    rows.dependence,
    rows.rare_classes,
    fit.signal,
    ceiling.verdict,
    fit.gap,
    fit.pruning,
    fit.grid_edges,
    fit.readability,
)
"""Most pressing first."""

_HEALTHY_BESIDE: set[DiagnosisCode] = {
    "ceiling",
    "dominant_feature",
    "rare_class",
    "too_deep_to_read",
}
"""Findings that put neither the fit nor its estimate in doubt."""


def diagnose(case: Case) -> list[Finding]:
    findings = [finding for check in CHECKS for finding in check(case)]
    if all(finding.code in _HEALTHY_BESIDE for finding in findings):
        findings.append(fit.healthy(case))
    return findings

"""What a column's name says of it."""

import re

_WORDS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+")

NAMED_LIKE_AN_ID = re.compile(r"(?i:(^|[\W_])(id|uuid|key|index)$|^id[\W_])|[a-z]I[dD]$")


def words_of(name: str) -> str:
    """`patientID`, `Patient.Id` and `patient_id_2` all give "patient id"."""
    return " ".join(_WORDS.findall(name[:200])).lower()

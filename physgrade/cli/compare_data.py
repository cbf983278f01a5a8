"""A comparison as JSON and CSV, for programs. docs/compare.md describes the keys."""

import csv
import io
from dataclasses import fields
from typing import Any

from physgrade.analysis.compare.comparison import (
    HEADLINE_MEASURES,
    OMISSIONS,
    Comparison,
    Entry,
    Estimate,
    Group,
    Row,
    Tally,
)
from physgrade.analysis.compare.text import findings
from physgrade.cli.compare_detail import left_out_of
from physgrade.cli.documents import spreadsheet_text
from physgrade.versions import FORMAT_VERSION

_TALLY_KEYS = [field.name for field in fields(Tally)]
_INTERVALS = ("net_worse", "severe", "baseline_severe", "gt_severe", "flagged", "baseline_flagged")


def as_json(comparison: Comparison) -> dict[str, Any]:
    def entry(row: Row) -> dict[str, Any]:
        return (
            _names(row)
            | _tally(row.overall)
            | _counts(row)
            | _flagged(row)
            | {"caveats": row.caveats, "axes": row.axes}
        )

    return {
        "format_version": FORMAT_VERSION,
        "baseline": comparison.baseline,
        "signature": vars(comparison.signature) | {"text": comparison.signature.text},
        "notes": comparison.notes,
        "unchecked": comparison.unchecked,
        "against": comparison.against,
        "findings": findings(comparison),
        "confidence": comparison.confidence,
        "groups": comparison.groups,
        "methods": [entry(row) for row in comparison.methods],
        "cells": [entry(row) | {"left_out": row.left_out} for row in comparison.cells],
    }


def table_csv(comparison: Comparison) -> str:
    shared = {"against": comparison.against, "confidence": comparison.confidence} | _provenance(comparison)
    rows = [_entry(group, entry) | shared for group in comparison.groups for entry in group.entries]
    return _csv(list(rows[0]), [list(row.values()) for row in rows])


def details_csv(comparison: Comparison) -> str:
    rows = [
        _names(row)
        | {"axis": axis or "overall"}
        | _flat(_tally(tally))
        | _counts(row)
        | {"caveats": "; ".join(row.caveats)}
        | _provenance(comparison)
        | _flat(dict.fromkeys(_flagged(row)) if axis else _flagged(row))
        for row in (*comparison.methods, *comparison.cells)
        for axis, tally in row.tallies.items()
    ]
    return _csv(list(rows[0]), [list(row.values()) for row in rows])


def left_out_csv(comparison: Comparison) -> str:
    shared = _provenance(comparison)
    rows = [[row.method, c.cell, c.video, c.kind, c.reason, *shared.values()] for row, c in left_out_of(comparison)]
    return _csv(["method", "cell", "video", "kind", "reason", *shared], rows)


def _names(row: Row) -> dict[str, Any]:
    return {"cell": row.cell, "method": row.method, "baseline_cell": row.baseline_cell, "band_source": row.band_source}


def _tally(tally: Tally) -> dict[str, Any]:
    return {key: getattr(tally, key) for key in _TALLY_KEYS}


def _counts(row: Row) -> dict[str, Any]:
    return {
        "n_cells": row.n_cells,
        **{f"n_{kind}": row.n_left_out(kind) for kind in OMISSIONS},
        "n_too_smooth": row.n_too_smooth,
        "baseline_n_too_smooth": row.baseline_n_too_smooth,
    }


def _flagged(row: Row) -> dict[str, Any]:
    return {"flagged": row.flagged, "baseline_flagged": row.baseline_flagged}


def _entry(group: Group, entry: Entry) -> dict[str, Any]:
    columns: dict[str, Any] = {"group": group.name} | {
        key: getattr(group, key) for key in ("embodiment", "view", "model")
    }
    columns |= {"method": entry.name} | {
        key: getattr(entry, key) for key in ("role", "n_clips", "n_pairs", "n_episodes")
    }
    columns |= _interval("flagged", entry.flagged) | _interval("severe", entry.severe)
    for measure in HEADLINE_MEASURES:
        gap = entry.differences.get(measure)
        columns |= _interval(f"{measure}_difference", gap) | {f"{measure}_p_holm": gap and gap.p_holm}
    return columns | {"conclusion": entry.conclusion, "caveats": "; ".join(group.caveats + entry.caveats)}


def _flat(values: dict[str, Any]) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in values.items():
        flat |= _interval(key, value) if key in _INTERVALS else {key: value}
    return flat


def _interval(key: str, found: Estimate | None) -> dict[str, Any]:
    return {key: found and found.value, f"{key}_low": found and found.low, f"{key}_high": found and found.high}


def _provenance(comparison: Comparison) -> dict[str, Any]:
    """Every row carries it, so that it survives sorting and filtering."""
    return {
        "baseline": comparison.baseline,
        "notes": " ".join(comparison.notes),
        "signature": comparison.signature.text,
    }


def _csv(header: list[str], rows: list[list[Any]]) -> str:
    writer = csv.writer(text := io.StringIO(), lineterminator="\n")
    writer.writerow(header)
    writer.writerows([spreadsheet_text(value) if isinstance(value, str) else value for value in row] for row in rows)
    return text.getvalue().removesuffix("\n")

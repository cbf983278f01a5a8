"""A comparison as JSON and CSV, for programs. docs/compare.md describes the keys."""

import csv
import io
from dataclasses import fields
from typing import Any

from physgrade.analysis.compare.comparison import OMISSIONS, Comparison, Row, Tally
from physgrade.cli.compare_tables import left_out_of
from physgrade.cli.documents import spreadsheet_text
from physgrade.versions import FORMAT_VERSION

_TALLY_KEYS = [field.name for field in fields(Tally)]
_INTERVALS = ("net_worse", "severe", "baseline_severe", "gt_severe")


def as_json(comparison: Comparison) -> dict[str, Any]:
    def entry(row: Row) -> dict[str, Any]:
        return _names(row) | _tally(row.overall) | _counts(row) | {"caveats": row.caveats, "axes": row.axes}

    return {
        "format_version": FORMAT_VERSION,
        "baseline": comparison.baseline,
        "signature": vars(comparison.signature) | {"text": comparison.signature.text},
        "notes": comparison.notes,
        "methods": [entry(row) for row in comparison.methods],
        "cells": [entry(row) | {"left_out": row.left_out} for row in comparison.cells],
    }


def as_csv(comparison: Comparison) -> str:
    rows = [
        _names(row) | {"axis": axis or "overall"} | _flat(tally) | _counts(row) | {"caveats": "; ".join(row.caveats)}
        for row in (*comparison.methods, *comparison.cells)
        for axis, tally in row.tallies.items()
    ]
    return _csv(list(rows[0]), [list(row.values()) for row in rows], comparison)


def left_out_csv(comparison: Comparison) -> str:
    rows = [[row.method, clip.cell, clip.video, clip.kind, clip.reason] for row, clip in left_out_of(comparison)]
    return _csv(["method", "cell", "video", "kind", "reason"], rows, comparison)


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


def _flat(tally: Tally) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in _tally(tally).items():
        if key in _INTERVALS:
            flat |= {key: value and value.value, f"{key}_low": value and value.low, f"{key}_high": value and value.high}
        else:
            flat[key] = value
    return flat


def _csv(header: list[str], rows: list[list[Any]], comparison: Comparison) -> str:
    """Every row carries the signature, so that it survives sorting and filtering."""
    shared = [comparison.baseline, " ".join(comparison.notes), comparison.signature.text]
    writer = csv.writer(text := io.StringIO(), lineterminator="\n")
    writer.writerow([*header, "baseline", "notes", "signature"])
    writer.writerows([spreadsheet_text(v) if isinstance(v, str) else v for v in (*row, *shared)] for row in rows)
    return text.getvalue().removesuffix("\n")

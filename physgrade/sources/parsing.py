"""Parsing one run into cached tables, one for each side of each cell in it. A worker does this."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from isal import isal_zlib

from physgrade.errors import InputError
from physgrade.scoring.formats.group import ClipGroup
from physgrade.scoring.formats.kinescore import OWN_SHAPE
from physgrade.scoring.formats.results import ForeignFileError, read_entries
from physgrade.scoring.formats.trace_files import attach_traces
from physgrade.scoring.names import RAW_FILES, RESULTS, SUMMARY, Side, parts_of
from physgrade.sources.agreement import require_counts_to_agree, table_with_own_traces
from physgrade.sources.holdings import Counts, Holdings, Part
from physgrade.sources.inputs import UNREAD, RawRun
from physgrade.sources.layout import place_of
from physgrade.sources.run_summary import Reader, RunSummary
from physgrade.sources.splitting import Groups, split
from physgrade.store.files import hash_of, sha256
from physgrade.store.table_cache import TableCache


def read_run(run: RawRun, tables: Path) -> Holdings:
    """Bad input is not raised. It is part of the result, since it may concern only some of the run's cells."""
    try:
        files = _contents(run)
    except InputError as error:
        return Holdings.unread(run.name, str(error))
    place, folder = place_of(run.name), run.name or "."
    groups: Groups = {}
    try:
        groups = split(read_entries(files, folder), place, folder)
        summary = RunSummary.parse(files[SUMMARY], f"{folder}/{SUMMARY}") if SUMMARY in files else RunSummary()
        index = attach_traces(list(groups.values()), files, folder)
        require_counts_to_agree(list(groups.values()), index, summary)
    except InputError as error:
        parts = tuple(_part(run, *claim) for claim in groups or _claims_of_first_record(run, files))
        is_foreign = isinstance(error, ForeignFileError) and not place.side
        return Holdings(run.name, run.key, tuple(part.failed(str(error)) for part in parts), str(error), is_foreign)

    # summary.json changes no score, so the signature of the inputs leaves it out.
    digest = hash_of(
        {
            name: sha256(files[name]) if file.crc is None else file.key
            for name, file in run.files.items()
            if name in RAW_FILES
        }
    )
    cache, read = TableCache(tables), []
    for (cell, side), group in groups.items():
        part = _part(run, cell, side)
        key = run.table_key(cell, run.name, side) if len(groups) > 1 else run.table_key(cell)
        try:
            table, reader = table_with_own_traces(group, digest), _reader(group, summary)
        except InputError as error:
            read.append(part.failed(str(error)))
            continue
        cache.save(key, replace(table, reader=reader.label))
        # Measuring one set of poses as both sides is a fair test, and may give the same file twice.
        results_key = None if group.shape == OWN_SHAPE else run.files[RESULTS].key
        counts, has_summary = Counts.of(table), SUMMARY in files
        read.append(
            replace(part, key=key, counts=counts, reader=reader, has_summary=has_summary, results_key=results_key)
        )
    return Holdings(run.name, run.key, tuple(read))


def _contents(run: RawRun) -> dict[str, bytes]:
    run.require_within_limits()
    contents = {}
    for name, file in run.files.items():
        called = run.path_of(name)
        try:
            if not file.path.is_file():
                raise InputError(f"{called} is not a file, or is behind a broken link. Restore it.")
            contents[name] = file.path.read_bytes()
        except OSError as error:
            raise InputError(f"{called} cannot be read: {error.strerror}. Check its permissions.") from None
        # The CRC shows that this is still the content that was hashed, at a tenth of the cost of hashing it again.
        if file.key == UNREAD or file.crc not in (None, isal_zlib.crc32(contents[name])):
            raise InputError(f"{called} changed during the run. Run again once it is written.")
    return contents


def _part(run: RawRun, cell: str, side: Side) -> Part:
    return Part(run.name, cell, side, is_guess=not parts_of(cell)["split"])


def _claims_of_first_record(run: RawRun, files: dict[str, bytes]) -> Groups:
    """A file that breaks off usually begins well, and so still tells which cell to fail."""
    with suppress(InputError):
        first_line = files.get(RESULTS, b"").partition(b"\n")[0]
        return split(read_entries({RESULTS: first_line}, run.name), place_of(run.name), run.name)
    return {}


def _reader(group: ClipGroup, summary: RunSummary) -> Reader:
    stated = Reader(group.reader_id())
    if stated.reader_id and summary.reader.reader_id and stated.differs_from(summary.reader):
        raise InputError(
            f"{group.folder}/{RESULTS} names the reader {stated}, but {SUMMARY} names {summary.reader}. "
            "Use the files of one run."
        )
    return replace(summary.reader, reader_id=stated.reader_id or summary.reader.reader_id)

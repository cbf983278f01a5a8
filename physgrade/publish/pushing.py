"""Pushing a run's results as one commit."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

from physgrade.errors import cause_of
from physgrade.publish.branch import Tip
from physgrade.publish.furnishing import LFS_RULE, lfs_rule_for
from physgrade.publish.published import Published
from physgrade.publish.raw_files import RawFiles
from physgrade.publish.revision import Results, Revision, revision_of
from physgrade.publish.target import Target
from physgrade.store.catalog import Catalog
from physgrade.store.publications import Publication, publication_at, remember_publication
from physgrade.store.records import Push, RunRecord, now
from physgrade.versions import RULES_VERSION

_RULE_TITLE = "add the rule for large files, ahead of the scores"  # It may become the title of a pull request.


def push_scores(target: Target, record: RunRecord, raw: RawFiles, catalog: Catalog) -> Push:
    """Publishes every cell that is current in the folder, where that replaces nothing newer.

    A failure is not raised: it is the result's `error`.
    """
    repo = target.branch.repo
    if target.is_settled(record, raw):
        return Push(repo=repo.name, ref=target.tip.ref, revision=target.tip.commit, url=target.known.url)
    progress = _Progress()
    try:
        return repo.with_retries(partial(_attempt, target, Results(record, catalog, raw), progress))
    except Exception as error:
        return Push(repo=repo.name, ref=target.tip.ref, error=cause_of(error), warnings=progress.warnings)


@dataclass
class _Progress:
    """What earlier attempts sent. Their commits may have landed without an answer."""

    n_files: int = 0
    has_added_rule: bool = False

    @property
    def warnings(self) -> list[str]:
        rule = f"The push is large, so a commit of its own first added a line to .gitattributes: {LFS_RULE}"
        return [rule] if self.has_added_rule else []


def _attempt(target: Target, results: Results, progress: _Progress) -> Push:
    """Starts from the target as it is now, whatever an earlier attempt or anyone else has done to it."""
    branch, out = target.branch, target.published.out
    tip, known = branch.tip(), publication_at(out, branch.destination)
    published = target.published if tip.commit == target.tip.commit else Published(branch.repo, tip.commit, out)
    revision = revision_of(target, published, known, results)
    if revision.files:
        # This is noted first, since a commit can land after its process was killed.
        remember_publication(out, known := _while_sending(known, revision, target))
        if rule := lfs_rule_for(published, revision.files):
            progress.has_added_rule = True
            tip = _commit(target, tip, published, _RULE_TITLE, "", published.staged(rule))
        progress.n_files = len(revision.files)
        tip = _commit(target, tip, published, results.record.counts_text, _description(target, results), revision.files)
    remember_publication(out, _after(known, revision, target, results, tip))
    return Push(
        repo=branch.repo.name,
        ref=tip.ref,
        revision=tip.commit,
        url=branch.url_of(tip),
        n_files=progress.n_files,
        warnings=progress.warnings + revision.warnings,
    )


def _commit(target: Target, tip: Tip, published: Published, title: str, body: str, files: dict[str, Path]) -> Tip:
    made = target.branch.commit(tip, published, title, body, files)
    target.source.note_own_commit(target.branch.repo.name, made.ref, made.commit, parent=tip.commit)
    return made


def _while_sending(known: Publication, revision: Revision, target: Target) -> Publication:
    return known.model_copy(
        update={
            "own_inputs": known.own_inputs | {signature.inputs for signature in revision.held.values()},
            "own_thresholds": known.own_thresholds | {target.thresholds.hash},
            "settled": None,
        }
    )


def _after(known: Publication, revision: Revision, target: Target, results: Results, tip: Tip) -> Publication:
    own_inputs = known.own_inputs | {signature.inputs for signature in revision.held.values()}
    # What a run leaves out or reads at an old revision depends on the source's head too, so it is never settled.
    is_final = not (revision.left_out or target.source.is_pinned or target.replace)
    return Publication(
        destination=known.destination,
        revision=tip.commit,
        url=target.branch.url_of(tip),
        pushed_at=known.pushed_at if tip.commit == known.revision else now(),
        held=revision.held,
        left_out=revision.left_out,
        own_inputs=own_inputs & revision.inputs_in_use,
        own_thresholds=frozenset({target.thresholds.hash}),
        settled=target.hash_of_both_sides(results.record, results.raw, tip) if is_final else None,
    )


def _description(target: Target, results: Results) -> str:
    lines = [
        f"Source: {target.source.public_name}",
        f"Source commit: {results.record.source_commit or 'none'}",
        f"Thresholds: {target.thresholds.hash}",
        f"Rules: version {RULES_VERSION}",
        f"Cells: {results.record.counts_text}",
    ]
    return "\n".join(lines)

"""Telling physgrade's files in a target from anyone else's at the same paths."""

from collections.abc import Collection

from physgrade.errors import SetupError
from physgrade.publish.published import Published
from physgrade.store.files import file_hash
from physgrade.store.output import scored_path, summary_path
from physgrade.versions import RULES_VERSION


def require_no_foreign_files(published: Published, cells: Collection[str], vetted: Collection[str]) -> frozenset[str]:
    """Gives the blob ids of those cells' files. Pass them as `vetted` next time, and they are not read again."""
    blobs = published.blobs(path for cell in cells for path in (scored_path(cell), summary_path(cell)))
    for cell in sorted(cells):
        signature, origin = published.signatures.get(cell), published.provenance.cells.get(cell)
        if signature and signature.rules > RULES_VERSION:
            raise SetupError(
                f"A later release of physgrade scored {cell} in {published.repo.name}. "
                "Upgrade physgrade, or add --replace to publish scores by the older rules."
            )
        # Where the manifest lists the cell, its summary is ours if its scores are.
        for path in [scored_path(cell)] if signature else [scored_path(cell), summary_path(cell)]:
            if (blob := blobs.get(path)) is None or blob.id in vetted:
                continue
            if signature:
                is_ours = (origin and origin.size == blob.size) or _has_signed_scores(published, cell)
            else:
                is_ours = blob.is_content_of(published.out.root / path)
            if not is_ours:
                raise SetupError(
                    f"{published.repo.name} has a {path} that physgrade did not write.\n"
                    "Push to another dataset with --to OWNER/NAME, or add --replace to write over all such files."
                )
    return frozenset(blob.id for blob in blobs.values())


def own_files(published: Published, cell: str) -> list[str]:
    """Those of the cell's two files that its signature vouches for."""
    if (signature := published.signatures.get(cell)) is None:
        return []
    summary = published.json(summary_path(cell)) or {}
    is_ours = {
        scored_path(cell): _has_signed_scores(published, cell),
        summary_path(cell): summary.get("signature") == signature.model_dump(),
    }
    return [path for path in is_ours if is_ours[path]]


def _has_signed_scores(published: Published, cell: str) -> bool:
    file = published.file(scored_path(cell))
    return bool(file and file_hash(file) == published.signatures[cell].scored)

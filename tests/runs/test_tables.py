import duckdb

from tests.trees import run_flow


def test_duckdb_reads_the_same_scores_as_the_jsonl_files(source, out):
    run_flow(source, out)
    query = "select video, physics_severity, headline, n_violation_events from '{}' order by video"
    from_table, from_lines = (
        duckdb.sql(query.format(out / p)).fetchall() for p in ("physgrade/clips.parquet", "**/scored.jsonl")
    )
    assert from_table == from_lines and len(from_table) == 18

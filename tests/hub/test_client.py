import logging
import subprocess
import sys

import pytest
from huggingface_hub import CommitOperationAdd

from physgrade.errors import SetupError
from physgrade.hub.client import HubRepo, HubUnavailableError, NoSuchRepoError
from physgrade.hub.patience import ATTEMPTS
from tests.conftest import TOKEN
from tests.standin_hub import Faults
from tests.trees import SVG1

IN_GIT, IN_XET = f"{SVG1}/pred/results.jsonl", f"{SVG1}/pred/traces.npz"


@pytest.fixture
def repo(hub, tmp_path):
    return HubRepo(hub.source, tmp_path)


@pytest.fixture
def waits(monkeypatch):
    """The waits between attempts, at the default patience. They are noted and not sat out."""
    monkeypatch.delenv("PHYSGRADE_HUB_PATIENCE_SECONDS")
    monkeypatch.setattr("tenacity.nap.time", type("Clock", (), {"sleep": (noted := []).append}))
    return noted


def download(repo, path, to):
    repo.download(path, "main", repo.blobs([path], "main")[path], to)
    return to.read_bytes()


def upload(repo):
    operation = CommitOperationAdd("new.npz", b"large")
    return repo.api.create_commit(repo.name, [operation], repo_type="dataset", commit_message="Add")


def failing(kind, status=503, count=99, **more):
    return Faults(errors=[{"status": status, "kind": kind, "count": count, **more}])


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("path", [IN_GIT, IN_XET])
def test_a_download_is_kept_only_with_the_listed_hash(hub, repo, tmp_path, version, path):
    hub.use_storage_version(version)
    hub.set_faults(Faults(corrupt=99))
    with pytest.raises(HubUnavailableError, match="arrived damaged"):
        download(repo, path, tmp_path / "file")
    assert [file.name for file in tmp_path.iterdir()] == ["source"]
    hub.set_faults(Faults(truncate=1))
    assert download(repo, path, tmp_path / "file") == hub.files()[path]


def test_an_outage_is_retried_at_one_level_for_a_minute_and_a_half(hub, repo, waits, caplog):
    hub.set_faults(failing("tree"))
    with pytest.raises(HubUnavailableError) as raised:
        repo.with_retries(lambda: list(repo.entries("", "main", recursive=True)))
    assert (hub.n_requests(), raised.value.status, sum(waits)) == (ATTEMPTS, 503, pytest.approx(90))
    assert caplog.record_tuples == [("physgrade", logging.WARNING, "The Hub is unavailable (HTTP 503). Trying again.")]


def test_a_lasting_outage_is_not_sat_out_again_for_each_file(hub, repo, waits):
    hub.set_faults(failing("info", count=ATTEMPTS + 3))
    for _ in range(2):
        with pytest.raises(HubUnavailableError):
            repo.info()
    assert hub.n_requests() == ATTEMPTS + 2
    repo.info()  # its second attempt succeeds, so the next outage is a new one
    hub.set_faults(failing("info", count=ATTEMPTS - 1))
    assert repo.info().sha == hub.log()[0].sha


def test_a_spent_rate_limit_is_waited_out(hub, repo, waits):
    hub.set_faults(failing("info", 429, count=1, reset_s=200))
    repo.info()
    assert waits == [201]


def test_another_429_gives_its_reason_and_does_not_wait_for_the_reset(hub, repo, waits):
    hub.set_faults(failing("commit", 429, message="128 commits an hour", headers={"RateLimit": '"api";r=990;t=280'}))
    with pytest.raises(HubUnavailableError, match="HTTP 429: 128 commits an hour"):
        repo.with_retries(lambda: upload(repo))
    assert sum(waits) == pytest.approx(90)


@pytest.mark.parametrize("kind", ["xet_write_token", "xet_xorb", "xet_shard"])
def test_an_outage_of_xet_is_retried_and_its_urls_are_not_repeated(hub, repo, kind):
    hub.set_faults(failing(kind))
    with pytest.raises(HubUnavailableError) as raised:
        upload(repo)
    assert "127.0.0.1" not in str(raised.value)
    hub.set_faults(failing(kind, count=8))  # more than Xet's own attempts
    repo.with_retries(lambda: upload(repo))
    assert hub.files()["new.npz"] == b"large"


def test_xet_refusing_a_token_is_no_outage(hub, repo):
    hub.set_faults(failing("xet_write_token", 403))
    with pytest.raises(SetupError, match="write token"):
        upload(repo)


@pytest.mark.parametrize("faults", [Faults(latency_s=2), Faults(trickle=99, trickle_kind="info")], ids=["mute", "slow"])
@pytest.mark.parametrize("ask", [HubRepo.info, lambda repo: repo.api.dataset_info(repo.name)], ids=["ours", "api"])
def test_a_hub_that_hangs_or_trickles_is_reported_and_times_out(hub, repo, monkeypatch, caplog, faults, ask):
    monkeypatch.setattr("physgrade.hub.patience.TIMEOUT_S", 0.2)
    monkeypatch.setattr("physgrade.hub.patience.WARN_AFTER_S", 0.01)
    hub.set_faults(faults)
    with pytest.raises(HubUnavailableError, match="did not answer in time"):
        ask(repo)
    assert caplog.messages.count("Still waiting for the Hub to answer.") == 1


def test_a_trickling_download_is_begun_again(hub, repo, tmp_path, monkeypatch):
    monkeypatch.setattr("physgrade.hub.patience.TIMEOUT_S", 1)
    hub.set_faults(Faults(trickle=1))
    assert download(repo, IN_GIT, tmp_path / "file") == hub.files()[IN_GIT]
    assert hub.n_requests("download") == 2


@pytest.mark.parametrize(
    ("access", "token", "message"),
    [
        ("private", TOKEN, "no folder or Hub dataset named lab/rollouts, or it is private"),
        ("private", "", "You are not logged in"),
        ("bad_token", TOKEN, "rejected your token"),
        ("expired_token", TOKEN, "rejected your token .*is expired"),
        ("write", f"\N{LEFT DOUBLE QUOTATION MARK}{TOKEN}\N{RIGHT DOUBLE QUOTATION MARK}", "curly quote"),
        ("write", f'"{TOKEN}"', "the token alone"),
    ],
)
def test_each_refusal_has_its_own_message(hub, repo, monkeypatch, access, token, message):
    monkeypatch.setenv("HF_TOKEN", token)
    hub.set_faults(Faults(access=access))
    with pytest.raises(SetupError, match=message) as raised:
        repo.info()
    assert TOKEN not in str(raised.value) and "`hf " not in str(raised.value)
    assert isinstance(raised.value, NoSuchRepoError) == (access == "private")


def test_writing_without_a_token_is_not_taken_for_a_missing_dataset(hub, repo, monkeypatch):
    monkeypatch.delenv("HF_TOKEN")
    hub.set_faults(failing("auth_check", 401, headers={"X-Error-Code": "RepoNotFound"}))
    with pytest.raises(SetupError, match=r"^You are not logged in to the Hub\. Set HF_TOKEN"):
        repo.api.auth_check(repo.name, repo_type="dataset", write=True)


def test_a_missing_revision_is_named(repo):
    with pytest.raises(SetupError, match="no such branch"):
        repo.info("v9")


def test_an_unreadable_hub_home_is_named(repo, source, monkeypatch):
    monkeypatch.delenv("HF_TOKEN")
    monkeypatch.setattr("huggingface_hub.constants.HF_TOKEN_PATH", str(source / IN_GIT / "token"))
    with pytest.raises(SetupError, match=r"cannot be read: Not a directory\. Set HF_HOME"):
        repo.info()


def test_offline_mode_sends_nothing(hub, repo, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(SetupError, match="HF_HUB_OFFLINE"):
        repo.info()
    assert hub.n_requests() == 0


HOST_PROGRAM = """
import logging, pathlib, threading, huggingface_hub as hf
from huggingface_hub.utils import are_progress_bars_disabled

def state():
    client = hf.get_session()
    return client, list(client.event_hooks["request"]), are_progress_bars_disabled(), hf.logging.get_verbosity()

before = state()
from physgrade.hub import patience
from physgrade.hub.client import HubRepo, HubUnavailableError
repo = HubRepo("lab/rollouts", pathlib.Path())
repo.api.whoami()
patience.TIMEOUT_S = 0.1
try:
    patience.once(repo.info)
except HubUnavailableError:
    print(state() == before, [thread.daemon for thread in threading.enumerate()])
"""


def test_the_host_program_is_left_as_it_was_and_can_exit_during_a_hung_call(hub):
    hub.set_faults(Faults(trickle=1, trickle_kind="info"))
    done = subprocess.run([sys.executable, "-c", HOST_PROGRAM], capture_output=True, text=True)
    assert done.stdout == "True [False, True]\n", done.stderr

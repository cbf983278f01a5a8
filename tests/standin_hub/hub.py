"""The stand-in's state, and its answer to each kind of request."""

import base64
import hashlib
import json
import re
import threading
import time
import uuid
from bisect import bisect_left
from collections import Counter, defaultdict
from contextlib import suppress
from fnmatch import fnmatchcase
from http.server import ThreadingHTTPServer
from itertools import takewhile
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, unquote, urlencode

from tests.standin_hub.faults import Faults
from tests.standin_hub.git import DEFAULT_ATTRIBUTES, Blob, Commit, is_large
from tests.standin_hub.routes import RESOLVERS, ROUTES, STORAGE, WRITES
from tests.standin_hub.web import Handler, Json, Reply, Request, error
from tests.standin_hub.xet import XetStore, as_xorb


class Hub(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, folder: Path, repo: str = "lab/rollouts", port: int = 0, storage_version: int = 1) -> None:
        super().__init__(("127.0.0.1", port), Handler)
        self.url, self.source, self.user = f"http://127.0.0.1:{self.server_port}", repo, repo.split("/")[0]
        self.lock, self.faults = threading.Lock(), Faults()
        self.stats: dict[str, Counter[str]] = defaultdict(Counter)
        self.refs: dict[str, dict[str, Commit]] = {repo: {}}
        self.private: set[str] = set()  # repos that only the signed-in user sees
        self.gated: set[str] = set()  # repos whose gate the signed-in user has passed
        self.history: dict[tuple[str, str], Commit] = {}
        self.titles: dict[tuple[str, int], str] = {}  # of pull requests
        self.listings: dict[tuple[str, str, bool], list[str]] = {}
        found = {p.relative_to(folder).as_posix(): p.read_bytes() for p in folder.rglob("*") if p.is_file()}
        self.storage_version, self.xet = storage_version, XetStore()
        # The client remembers what it has uploaded to an address, and a later stand-in may get the same port.
        self.xet_url = f"{self.url}/_xet/{uuid.uuid4().hex}"
        self.buckets: dict[str, dict[str, bytes]] = {repo: found}  # tests change these in place
        self.large_blobs: dict[tuple[bytes, int], Blob] = {}
        self.land(repo, "refs/heads/main", Commit(None, self.blobs(found, {}), "initial commit"))

    def large(self, data: bytes) -> Blob:
        if (key := (data, self.storage_version)) not in self.large_blobs:
            self.large_blobs[key] = blob = Blob(*key)
            self.xet.add(blob.xet_hash, data)
        return self.large_blobs[key]

    def blobs(self, contents: dict[str, bytes], beside: dict[str, Blob]) -> dict[str, Blob]:
        return {p: self.large(data) if is_large(p, len(data), beside) else Blob(data) for p, data in contents.items()}

    def use_storage_version(self, version: int) -> None:
        """For every repo from now on. The source's files are stored again, in a commit."""
        self.storage_version = version
        self.edit(dict(self.files()))

    def land(self, repo: str, ref: str, commit: Commit) -> Commit:
        self.refs[repo][ref] = self.history[repo, commit.sha] = commit
        return commit

    def at(self, repo: str, rev: str) -> Commit:
        for ref in (rev, f"refs/heads/{rev}", f"refs/tags/{rev}"):
            if ref in self.refs[repo]:
                return self.refs[repo][ref]
        if (repo, rev) not in self.history:
            raise error(404, f"Invalid rev id: {rev}", "RevisionNotFound")
        return self.history[repo, rev]

    def files(self, repo: str | None = None, rev: str = "main") -> dict[str, bytes]:
        return {path: blob.data for path, blob in self.at(repo or self.source, rev).files.items()}

    def log(self, repo: str | None = None, rev: str = "main") -> list[Commit]:
        """Newest first."""
        commits = [self.at(repo or self.source, rev)]
        while commits[-1].parent:
            commits.append(commits[-1].parent)
        return commits

    def edit(self, changes: dict[str, bytes | None], repo: str | None = None) -> None:
        """Someone else's commit on main. None deletes a file."""
        head = self.at(repo := repo or self.source, "main")
        files = {path: blob for path, blob in head.files.items() if path not in changes}
        files |= self.blobs({path: data for path, data in changes.items() if data is not None}, head.files)
        self.land(repo, "refs/heads/main", Commit(head, files, "Someone else's commit"))

    def n_requests(self, *kinds: str) -> int:
        return sum(counts["requests"] for kind, counts in self.stats.items() if not kinds or kind in kinds)

    def spend(self, fault: str) -> bool:
        left: int = getattr(self.faults, fault)
        setattr(self.faults, fault, max(left - 1, 0))
        return left > 0

    def set_faults(self, faults: Faults) -> None:
        self.faults, head = faults, self.at(self.source, "main")
        if faults.phantom_mp4:
            cells = sorted(p.removesuffix("results.jsonl") for p in head.files if p.endswith("results.jsonl")) or [""]
            video, first = self.large(bytes(1024)), len(head.files)
            new = {f"{cells[i % len(cells)]}videos/{first + i:07}.mp4": video for i in range(faults.phantom_mp4)}
            self.land(self.source, "refs/heads/main", Commit(head, head.files | new, "Add videos"))

    def gate(self, kind: str, r: Request) -> None:
        """Raise the injected error or the refusal that this request meets, if any."""
        for rule in self.faults.errors:
            if rule.get("kind", kind) == kind and rule.get("count", 1) > 0:
                spent = "skip" if rule.get("skip", 0) > 0 else "count"
                rule[spent] = rule.get(spent, 1) - 1
                if spent == "count":
                    bucket, quota = ("resolvers", 5000) if kind in RESOLVERS else ("api", 1000)
                    limits = {
                        "RateLimit": f'"{bucket}";r=0;t={rule.get("reset_s", 1)}',
                        "RateLimit-Policy": f'"fixed window";"{bucket}";q={quota};w=300',
                    }
                    headers = rule.get("headers", limits if rule["status"] == 429 else {})
                    raise error(rule["status"], rule.get("message", "Injected fault"), headers=headers)
        if kind in STORAGE:
            return
        access, signed_in = self.faults.access, "authorization" in r.headers
        writes = kind in WRITES or (kind == "auth_check" and bool(r.path))
        if access == "expired_token" and signed_in:  # over https, the client reports this 401 as a missing repo
            raise error(401, 'User Access Token "nightly" is expired', "RepoNotFound" if r.repo else "")
        if access == "bad_token" or (not signed_in and (writes or kind == "whoami")):
            raise error(401, "Invalid credentials in Authorization header")
        name, known = (r.bucket, self.buckets) if r.bucket else (r.repo, self.refs)
        if name and (name not in known or access == "private" or (name in self.private and not signed_in)):
            raise error(404 if signed_in else 401, "Repository not found", "RepoNotFound")
        if access == "gated" and kind in ("head", "download", "auth_check", "xet_read_token"):
            raise error(403 if signed_in else 401, "Access to this dataset is restricted.", "GatedRepo")
        if writes and access == "read_only":
            raise error(403, "Forbidden: you must use a write token to upload to a repository.")
        for_pr = r.flag("create_pr") or r.rev.startswith("refs/pr/") or kind in ("preupload", "lfs_batch")
        if writes and access == "pr_only" and r.repo == self.source and not for_pr:
            raise error(403, "Forbidden: pass `create_pr=1` as a query parameter to create a Pull Request")

    def page(self, r: Request, items: list[Any], size: int) -> tuple[list[Any], dict[str, str]]:
        start = int(r.query.get("cursor", 0))
        link = f'<{self.url}{r.url}?{urlencode(r.query | {"cursor": str(start + size)})}>; rel="next"'
        return items[start : start + size], {"Link": link} if start + size < len(items) else {}

    def on_whoami(self, r: Request) -> Reply:
        role = "read" if self.faults.access == "read_only" else "write"
        return Reply({"type": "user", "name": self.user, "orgs": [], "auth": {"accessToken": {"role": role}}})

    def on_auth_check(self, r: Request) -> Reply:
        return Reply({})

    on_validate_yaml = on_auth_check  # every README passes

    def on_create_repo(self, r: Request) -> Reply:
        ask = json.loads(r.body)
        repo = f"{ask.get('organization') or self.user}/{ask['name']}"
        url = {"url": f"{self.url}/datasets/{repo}"}
        if repo in self.refs:
            return Reply({"error": "You already created this dataset repo", **url}, 409)
        self.refs[repo] = {}
        if ask.get("visibility") == "private" or ask.get("private"):
            self.private.add(repo)
        self.land(repo, "refs/heads/main", Commit(None, {".gitattributes": Blob(DEFAULT_ATTRIBUTES)}, "initial commit"))
        return Reply(url)

    def on_delete_repo(self, r: Request) -> Reply:
        ask = json.loads(r.body)
        if self.refs.pop(repo := f"{ask.get('organization') or self.user}/{ask['name']}", None) is None:
            raise error(404, "Repository not found", "RepoNotFound")
        self.private.discard(repo)
        return Reply({})

    def on_info(self, r: Request) -> Reply:
        commit = self.at(r.repo, r.rev)
        info: Json = {"id": r.repo, "sha": commit.sha, "lastModified": commit.date}
        is_gated = r.repo in self.gated or self.faults.access == "gated"
        info |= {"private": r.repo in self.private, "gated": is_gated and "manual"}
        info["storageVersion"] = self.storage_version
        if "siblings" in r.query.get("expand", "siblings"):  # cut without notice, as on the Hub
            info["siblings"] = [{"rfilename": path} for path in sorted(commit.files)[:100_000]]
        return Reply(info)

    def on_tree(self, r: Request) -> Reply:
        commit, prefix, deep = self.at(r.repo, r.rev), r.path and r.path + "/", r.flag("recursive")
        if r.path and commit.entries.get(r.path, {}).get("type") != "directory":
            raise error(404, f"{r.path} does not exist on {r.rev}", "EntryNotFound")
        if (key := (commit.sha, prefix, deep)) not in self.listings:
            below = takewhile(lambda p: p.startswith(prefix), commit.paths[bisect_left(commit.paths, prefix) :])
            self.listings[key] = [p for p in below if deep or "/" not in p[len(prefix) :]]
        paths, link = self.page(r, self.listings[key], 50 if r.flag("expand") else 1000)
        return Reply([commit.entries[p] | {"path": p} for p in paths], headers=link)

    def on_paths_info(self, r: Request) -> Reply:
        form, entries = parse_qsl(r.body.decode()), self.at(r.repo, r.rev).entries
        if len(form) > 1000:
            raise error(413, "too many parameters")
        return Reply([entries[p] | {"path": p} for key, p in form if key == "paths" and p in entries])

    def on_refs(self, r: Request) -> Reply:
        refs = [{"name": n.split("/", 2)[2], "ref": n, "targetCommit": c.sha} for n, c in self.refs[r.repo].items()]
        groups = {"branches": "heads", "tags": "tags", "converts": "convert", "pullRequests": "pr"}
        return Reply({key: [x for x in refs if x["ref"].startswith(f"refs/{g}/")] for key, g in groups.items()})

    def on_commits(self, r: Request) -> Reply:
        shown, link = self.page(r, self.log(r.repo, r.rev), 50)
        by = [{"user": self.user}]
        rows = [{"id": c.sha, "title": c.title, "message": c.message, "date": c.date, "authors": by} for c in shown]
        return Reply(rows, headers=link)

    def on_discussions(self, r: Request) -> Reply:
        """Every pull request, open, titled by its first commit; filters are not applied."""
        same = {"status": "open", "isPullRequest": True, "author": {"name": self.user}}
        same["repo"] = {"name": r.repo, "type": "dataset"}
        prs = [(int(n[8:]), c) for n, c in self.refs[r.repo].items() if n.startswith("refs/pr/")]
        rows = [{"num": num, "title": self.titles[r.repo, num], "createdAt": c.date, **same} for num, c in prs]
        return Reply({"count": len(rows), "start": 0, "discussions": rows})

    def on_head(self, r: Request) -> Reply:
        commit = self.at(r.repo, r.rev)
        headers = {"X-Repo-Commit": commit.sha}
        if (blob := commit.files.get(r.path)) is None:
            raise error(404, "Entry not found", "EntryNotFound", headers)
        if blob.storage:
            return self.redirect(blob, f"datasets/{r.repo}/xet-read-token/{commit.sha}", headers)
        return Reply(blob.data, 200, headers | {"ETag": f'"{blob.etag}"'})

    def redirect(self, blob: Blob, token_route: str, headers: dict[str, str]) -> Reply:
        """Clients with Xet go by the headers, and others follow the link."""
        linked = {"X-Linked-Etag": f'"{blob.etag}"', "X-Linked-Size": str(len(blob.data))}
        xet = {"X-Xet-Hash": blob.xet_hash, "X-Xet-Refresh-Route": f"{self.url}/api/{token_route}"}
        return Reply(
            b"", 302, headers | linked | xet | {"Location": f"{self.url}/_lfs/{blob.xet_hash}?signature=s3cret"}
        )

    def on_download(self, r: Request) -> Reply:
        reply = self.on_head(r)
        return reply if reply.status == 302 else self.send_file(r, reply)

    def on_cdn(self, r: Request) -> Reply:
        return self.send_file(r, Reply(self.xet.contents[r.path]))

    def send_file(self, r: Request, reply: Reply) -> Reply:
        if resume := re.fullmatch(r"bytes=(\d+)-", r.headers.get("range", "")):
            start, size = int(resume[1]), len(reply.body)
            reply = Reply(reply.body[start:], 206, {"Content-Range": f"bytes {start}-{size - 1}/{size}"})
        if self.spend("corrupt"):
            reply.body = bytes(byte ^ 1 for byte in reply.body[:1]) + reply.body[1:]
        reply.cut = self.spend("truncate")
        return reply

    def on_preupload(self, r: Request) -> Reply:
        ask, files, rows = json.loads(r.body), self.at(r.repo, r.rev).files, []
        rules = ask.get("gitIgnore", files.get(".gitignore", Blob(b"")).data.decode()).split()  # plain globs only
        for path, size in ((f["path"], f["size"]) for f in ask["files"]):
            ignored = any(fnmatchcase(part, rule.strip("/")) for rule in rules for part in (path, *path.split("/")))
            mode = ("regular", "lfs", "xet")[self.storage_version * is_large(path, size, files)]
            row = {"path": path, "uploadMode": mode, "shouldIgnore": ignored}
            rows.append(row | ({"oid": files[path].etag, "xetHash": files[path].xet_hash} if path in files else {}))
        return Reply({"files": rows})

    def on_lfs_batch(self, r: Request) -> Reply:
        objects = json.loads(r.body)["objects"]
        for item in objects:
            if item["oid"] not in self.xet.contents:
                item["actions"] = {"upload": {"href": f"{self.url}/_lfs/{item['oid']}"}}
        return Reply({"transfer": "basic", "objects": objects})

    def on_lfs_put(self, r: Request) -> Reply:
        if hashlib.sha256(r.body).hexdigest() != r.path:
            raise error(400, "Content does not match its sha256")
        self.large(r.body)
        return Reply({})

    def on_xet_read_token(self, r: Request) -> Reply:
        token = {"casUrl": self.xet_url, "accessToken": "xet_madeUp", "exp": int(time.time()) + 3600}
        names = ("X-Xet-Cas-Url", "X-Xet-Access-Token", "X-Xet-Token-Expiration")
        return Reply(token, headers=dict(zip(names, map(str, token.values()), strict=True)))

    on_xet_write_token = on_xet_read_token

    def on_xet_reconstruction(self, r: Request) -> Reply:
        if int(r.headers.get("range", "0").removeprefix("bytes=").partition("-")[0]) >= len(self.xet.contents[r.path]):
            raise error(416, "Range not satisfiable")
        return Reply(self.xet.reconstruction(r.path, f"{self.xet_url}/xorbs/{r.path}?signature=s3cret"))

    def on_xet_download(self, r: Request) -> Reply:
        reply = self.send_file(r, Reply(self.xet.contents[r.path]))
        return Reply(as_xorb(reply.body), 206, cut=reply.cut)

    def on_xet_xorb(self, r: Request) -> Reply:
        self.xet.add_xorb(r.path, r.body)
        return Reply({"was_inserted": True})

    def on_xet_shard(self, r: Request) -> Reply:
        self.xet.add_shard(r.body)
        return Reply({"result": 1})

    def bucket_entry(self, bucket: str, path: str) -> Json:
        if (data := self.buckets[bucket].get(path)) is None:
            return {"type": "directory", "path": path}
        return {"type": "file", "path": path, "size": len(data), "xetHash": self.large(data).xet_hash}

    def on_bucket_info(self, r: Request) -> Reply:
        files = self.buckets[r.bucket]
        info = {"id": r.bucket, "private": r.bucket in self.private, "createdAt": "2026-01-01T00:00:00.000Z"}
        return Reply(info | {"size": sum(map(len, files.values())), "totalFiles": len(files)})

    def on_bucket_tree(self, r: Request) -> Reply:
        """The prefix matches as a string. Unless recursive, what lies deeper is shown as its folder."""
        paths = {path for path in self.buckets[r.bucket] if path.startswith(r.path)}
        if not r.flag("recursive"):
            paths = {r.path + path[len(r.path) :].partition("/")[0] for path in paths}
        shown, link = self.page(r, sorted(paths), 1000)
        return Reply([self.bucket_entry(r.bucket, path) for path in shown], headers=link)

    def on_bucket_paths_info(self, r: Request) -> Reply:
        if len(paths := json.loads(r.body)["paths"]) > 1000:
            raise error(413, "too many paths")
        return Reply([self.bucket_entry(r.bucket, path) for path in paths if path in self.buckets[r.bucket]])

    def on_bucket_head(self, r: Request) -> Reply:
        if (data := self.buckets[r.bucket].get(r.path)) is None:
            raise error(404, "Entry not found", "EntryNotFound")
        return self.redirect(self.large(data), f"buckets/{r.bucket}/xet-read-token", {})

    on_bucket_download = on_bucket_head

    def on_commit(self, r: Request) -> Reply:
        timed_out = Reply(b"<html>504 Gateway Time-out</html>", 504, {"Content-Type": "text/html"})
        if self.spend("late_commit"):
            timer = threading.Timer(self.faults.late_s, self.apply_late, [r])
            timer.daemon = True
            timer.start()
            return timed_out
        reply = self.apply_commit(r)
        return timed_out if self.spend("commit_504") else reply

    def apply_late(self, r: Request) -> None:
        with self.lock, suppress(Reply):  # nobody hears a refusal any more
            self.apply_commit(r)

    def apply_commit(self, r: Request) -> Reply:
        header, *operations = (json.loads(line) for line in r.body.splitlines())
        header, ref = header["value"], r.rev if r.rev.startswith("refs/") else f"refs/heads/{r.rev}"
        head, wanted, pr_url = self.at(r.repo, ref), header.get("parentCommit"), None
        if self.spend("foreign_commit"):
            theirs = {self.faults.foreign_path: Blob(f'{{"after": "{head.sha}"}}\n'.encode())}
            head = self.land(r.repo, ref, Commit(head, head.files | theirs, "Someone else's commit"))
        if r.flag("create_pr"):
            number = 1 + sum(name.startswith("refs/pr/") for name in self.refs[r.repo])
            head, ref = self.at(r.repo, wanted or head.sha), f"refs/pr/{number}"
            self.titles[r.repo, number] = header["summary"]
            pr_url = f"{self.url}/datasets/{r.repo}/discussions/{number}"
        elif wanted and not head.sha.startswith(wanted):
            raise error(412, "A commit has happened since. Please refresh and try again.")
        files = dict(head.files)
        for key, op in ((line["key"], line["value"]) for line in operations):
            if key == "file":
                files[op["path"]] = Blob(base64.b64decode(op["content"]))
            elif key == "lfsFile":
                files[op["path"]] = self.large(self.xet.contents[op["oid"]])
            else:
                folder = op["path"].rstrip("/") + "/"
                gone = [p for p in files if (p.startswith(folder) if key == "deletedFolder" else p == op["path"])]
                if not gone:
                    raise error(404, "A file with this name doesn't exist", "EntryNotFound")
                for path in gone:
                    del files[path]
        sha = self.land(r.repo, ref, Commit(head, files, header["summary"], header.get("description", ""))).sha
        url = f"{self.url}/datasets/{r.repo}/commit/{sha}"
        return Reply({"success": True, "commitOid": sha, "commitUrl": url, "pullRequestUrl": pr_url})

    def new_ref(self, repo: str, ref: str, rev: str) -> Reply:
        if ref in self.refs[repo]:
            raise error(409, f"Reference already exists: {ref}")
        self.land(repo, ref, self.at(repo, rev))
        return Reply({})

    def on_branch(self, r: Request) -> Reply:
        return self.new_ref(r.repo, f"refs/heads/{r.path}", json.loads(r.body).get("startingPoint", "main"))

    def on_tag(self, r: Request) -> Reply:
        return self.new_ref(r.repo, f"refs/tags/{json.loads(r.body)['tag']}", r.rev)

    def answer(self, method: str, r: Request) -> tuple[str, Reply]:
        kind = ""  # the two control routes are neither delayed nor counted
        try:
            if (method, r.url) == ("GET", "/_stats"):
                with self.lock:
                    stats = {name: dict(counts) for name, counts in self.stats.items()}
                    if r.flag("reset"):
                        self.stats.clear()
                return kind, Reply(stats)
            if (method, r.url) == ("POST", "/_faults"):
                with self.lock:
                    self.set_faults(Faults(**json.loads(r.body)))
                return kind, Reply({})
            time.sleep(self.faults.latency_s)
            for verb, kind, pattern in ROUTES:
                if verb == method and (match := re.fullmatch(pattern, r.url)):
                    vars(r).update({name: unquote(value) for name, value in match.groupdict().items() if value})
                    with self.lock:
                        self.gate(kind, r)
                        answer: Reply = getattr(self, f"on_{kind}")(r)
                        answer.trickles = kind == self.faults.trickle_kind and self.spend("trickle")
                        return kind, answer
            return "unknown", error(404, f"The stand-in has no route for {method} {r.url}")
        except Reply as reply:
            return kind, reply
        except (KeyError, TypeError, ValueError) as bad:
            return kind, error(400, f"Bad request: {bad!r}")

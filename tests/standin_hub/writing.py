"""The answers to requests that change a dataset."""

import base64
import json
import threading
from contextlib import suppress
from fnmatch import fnmatchcase

from tests.standin_hub.git import DEFAULT_ATTRIBUTES, Blob, Commit, is_large
from tests.standin_hub.state import HubState
from tests.standin_hub.web import Reply, Request, error


class Writing(HubState):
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

    def on_preupload(self, r: Request) -> Reply:
        ask, files, rows = json.loads(r.body), self.at(r.repo, r.rev).files, []
        rules = ask.get("gitIgnore", files.get(".gitignore", Blob(b"")).data.decode()).split()  # plain globs only
        for path, size in ((f["path"], f["size"]) for f in ask["files"]):
            ignored = any(fnmatchcase(part, rule.strip("/")) for rule in rules for part in (path, *path.split("/")))
            mode = ("regular", "lfs", "xet")[self.storage_version * is_large(path, size, files)]
            row = {"path": path, "uploadMode": mode, "shouldIgnore": ignored}
            rows.append(row | ({"oid": files[path].etag, "xetHash": files[path].xet_hash} if path in files else {}))
        return Reply({"files": rows})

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

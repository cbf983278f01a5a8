"""The answers to questions about an account or a dataset."""

from bisect import bisect_left
from itertools import takewhile
from urllib.parse import parse_qsl

from tests.standin_hub.state import HubState
from tests.standin_hub.web import Json, Reply, Request, error


class Reading(HubState):
    def on_whoami(self, r: Request) -> Reply:
        role = "read" if self.faults.access == "read_only" else "write"
        return Reply({"type": "user", "name": self.user, "orgs": [], "auth": {"accessToken": {"role": role}}})

    def on_auth_check(self, r: Request) -> Reply:
        return Reply({})

    on_validate_yaml = on_auth_check  # every README passes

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

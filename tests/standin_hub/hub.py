"""The stand-in itself: each request meets the faults and the access rules, and then its answer."""

import json
import re
import time
from urllib.parse import unquote

from tests.standin_hub.faults import Faults
from tests.standin_hub.reading import Reading
from tests.standin_hub.routes import RESOLVERS, ROUTES, STORAGE, WRITES
from tests.standin_hub.storage import Storage
from tests.standin_hub.web import Reply, Request, error
from tests.standin_hub.writing import Writing


class Hub(Reading, Writing, Storage):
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

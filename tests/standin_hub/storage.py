"""The answers that move files' contents: downloads, LFS, Xet and buckets."""

import hashlib
import json
import re
import time

from tests.standin_hub.git import Blob
from tests.standin_hub.state import HubState
from tests.standin_hub.web import Json, Reply, Request, error
from tests.standin_hub.xet import as_xorb


class Storage(HubState):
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

    def on_xet_other(self, r: Request) -> Reply:
        """The client asks for known chunks and for newer routes, and does without them."""
        return error(404, "Not found")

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

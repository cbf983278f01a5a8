"""The requests that the stand-in answers, each with the kind by which it is counted and given faults."""

API = r"/api/datasets/(?P<repo>[^/]+/[^/]+)"
BUCKET = r"/buckets/(?P<bucket>[^/]+/[^/]+)"
XET = r"/_xet/\w+"
ROUTES = [  # (method, kind, path pattern); Hub.on_<kind> answers
    ("GET", "whoami", r"/api/whoami-v2"),
    ("POST", "create_repo", r"/api/repos/create"),
    ("DELETE", "delete_repo", r"/api/repos/delete"),
    ("POST", "validate_yaml", r"/api/validate-yaml"),
    ("GET", "info", API + r"(?:/revision/(?P<rev>[^/]+))?"),
    ("GET", "auth_check", API + r"/auth-check(?P<path>/write)?"),
    ("GET", "tree", API + r"/tree/(?P<rev>[^/]+)(?:/(?P<path>.+))?"),
    ("POST", "paths_info", API + r"/paths-info/(?P<rev>[^/]+)"),
    ("GET", "refs", API + r"/refs"),
    ("GET", "commits", API + r"/commits/(?P<rev>[^/]+)"),
    ("GET", "discussions", API + r"/discussions"),
    ("POST", "preupload", API + r"/preupload/(?P<rev>[^/]+)"),
    ("POST", "commit", API + r"/commit/(?P<rev>[^/]+)"),
    ("POST", "branch", API + r"/branch/(?P<path>[^/]+)"),
    ("POST", "tag", API + r"/tag/(?P<rev>[^/]+)"),
    ("HEAD", "head", r"/datasets/(?P<repo>[^/]+/[^/]+)/resolve/(?P<rev>[^/]+)/(?P<path>.+)"),
    ("GET", "download", r"/datasets/(?P<repo>[^/]+/[^/]+)/resolve/(?P<rev>[^/]+)/(?P<path>.+)"),
    ("POST", "lfs_batch", r"/datasets/(?P<repo>[^/]+/[^/]+)\.git/info/lfs/objects/batch"),
    ("PUT", "lfs_put", r"/_lfs/(?P<path>\w+)"),
    ("GET", "cdn", r"/_lfs/(?P<path>\w+)"),
    ("GET", "xet_read_token", API + r"/xet-read-token/(?P<rev>.+)"),
    ("GET", "xet_write_token", API + r"/xet-write-token/(?P<rev>.+)"),
    ("GET", "xet_read_token", "/api" + BUCKET + r"/xet-read-token"),
    ("GET", "xet_reconstruction", XET + r"/v2/reconstructions/(?P<path>\w+)"),
    ("GET", "xet_download", XET + r"/xorbs/(?P<path>\w+)"),
    ("POST", "xet_xorb", XET + r"/v1/xorbs/default/(?P<path>\w+)"),
    ("POST", "xet_shard", XET + r"(?:/v1)?/shards"),
    ("GET", "xet_other", XET + r"/.*"),
    ("POST", "xet_other", XET + r"/.*"),
    ("GET", "bucket_info", "/api" + BUCKET),
    ("GET", "bucket_tree", "/api" + BUCKET + r"/tree(?:/(?P<path>[^/]+))?"),
    ("POST", "bucket_paths_info", "/api" + BUCKET + r"/paths-info"),
    ("HEAD", "bucket_head", BUCKET + r"/resolve/(?P<path>.+)"),
    ("GET", "bucket_download", BUCKET + r"/resolve/(?P<path>.+)"),
]
# On the real Hub these go to other hosts, with signed URLs or tokens of their own.
STORAGE = ("cdn", "lfs_put", "xet_reconstruction", "xet_download", "xet_xorb", "xet_shard", "xet_other")
RESOLVERS = ("head", "download", "bucket_head", "bucket_download")  # they have a rate limit of their own
WRITES = ("create_repo", "delete_repo", "preupload", "commit", "branch", "tag", "lfs_batch", "xet_write_token")

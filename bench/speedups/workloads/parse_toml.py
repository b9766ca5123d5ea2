"""Reads the settings of eight services again and again: parse_toml.py MODULE TIMES."""

import importlib
import json
import sys
import zlib

SETTINGS = '''# Settings of service {n}. Lines that start with a hash are comments, like this one.
# The deployment tool rewrites the version, so leave its layout as it is.
name = "service-{n}"
version = "2.{n}.0"
description = """
Answers requests for the catalogue, and keeps a copy of what changes rarely.
It is restarted each night, after the index has been built again.
"""
released = 2024-0{n}-17T08:30:00Z
plugins = []

[server]
host = "node-{n}.internal.example.org"  # resolved when it starts
ports = [80{n}0, 80{n}1, 80{n}2]
timeout = {n}.5
secure = true
log_format = '%(asctime)s %(levelname)s %(name)s: %(message)s'
limits = {{ requests = {n}000, burst = 50, paths = ["/search", "/items"] }}

[database.replica]
url = "postgresql://reader@replica-{n}.internal.example.org/catalogue"
pool.size = 1{n}
pool.recycle = false

[[route]]
path = "/items/{{id}}"
methods = ["GET", "HEAD"]
summary = "One item, with its \\"price\\" and stock"

[[route]]
path = "/search"
methods = [
    "GET",  # cached for a minute
    "POST",
]
weights = [0.25, 0.5, 1e-{n}]
'''

library = importlib.import_module(sys.argv[1])
documents = [SETTINGS.format(n=n) for n in range(1, 9)]
for _ in range(int(sys.argv[2])):
    parsed = [library.loads(document) for document in documents]
    plain = [each.unwrap() if hasattr(each, "unwrap") else each for each in parsed]
print(zlib.crc32(json.dumps(plain, default=str, sort_keys=True).encode()))

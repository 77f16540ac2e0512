#!/usr/bin/env python3
"""An npm registry on loopback that serves installed packages: npm_source.py PORT CACHE FOLDER..."""

import json
import shutil
import sys
import tarfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote

port, cache, folders = int(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:]
cache.mkdir(exist_ok=True)
files = {}
for folder in map(Path, folders):
    manifest = json.loads((folder / "package.json").read_text())
    name, version = manifest["name"], manifest["version"]
    tarball = cache / f"{folder.name}-{version}.tgz"
    if not tarball.exists():
        with tarfile.open(tarball.with_suffix(".new"), "w:gz", compresslevel=1, dereference=True) as archive:
            archive.add(folder, "package")
        tarball.with_suffix(".new").rename(tarball)
    manifest["dist"] = {"tarball": f"http://127.0.0.1:{port}/{tarball.name}"}
    listing = tarball.with_suffix(".json")
    listing.write_text(json.dumps({"name": name, "dist-tags": {"latest": version}, "versions": {version: manifest}}))
    files |= {f"/{name}": listing, f"/{tarball.name}": tarball}


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        file = files.get(unquote(self.path))
        self.send_response(200 if file else 404)
        self.send_header("content-length", str(file.stat().st_size if file else 0))
        self.end_headers()
        if file:
            with file.open("rb") as content:
                shutil.copyfileobj(content, self.wfile)


with ThreadingHTTPServer(("127.0.0.1", port), Handler) as server:
    print("ready", flush=True)
    server.serve_forever()

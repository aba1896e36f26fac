"""A mock npm registry and Python index. They serve what ci/install-twin-packages installed, and a few toy packages."""

import base64
import functools
import gzip
import hashlib
import http.server
import io
import json
import tarfile
import urllib.parse
import zipfile

from harness import BUILD

PACKAGES = BUILD / "twin-packages"
NPM_URL = "http://npm-registry.example"
TOYS = [
    {"name": "tiny-slug", "version": "1.2.0"},
    {"name": "tiny-clock", "version": "2.0.1"},
    {"name": "with-postinstall", "version": "1.0.0", "scripts": {"postinstall": "echo ran > postinstall-ran.txt"}},
    {"name": "npm", "version": "1.0.0"},  # answers npm's check for an update
]


@functools.cache
def npm_packages():
    """{name: {version: (manifest, its folder or None for a toy)}}"""
    found = {toy["name"]: {toy["version"]: (toy, None)} for toy in TOYS}
    for pattern in ("**/node_modules/*/package.json", "**/node_modules/@*/*/package.json"):
        for file in PACKAGES.glob(pattern):
            manifest = json.loads(file.read_text())
            found.setdefault(manifest["name"], {})[manifest["version"]] = (manifest, file.parent)
    return found


@functools.cache
def tarball(name, version):
    manifest, folder = npm_packages()[name][version]
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        if folder:
            archive.add(folder, "package", filter=lambda member: None if "/node_modules" in member.name else member)
        else:
            for file, text in {"package.json": json.dumps(manifest), "index.js": "module.exports = String;\n"}.items():
                member = tarfile.TarInfo(f"package/{file}")
                member.size = len(text)
                archive.addfile(member, io.BytesIO(text.encode()))
    return gzip.compress(packed.getvalue(), compresslevel=1, mtime=0)


def packument(name):
    versions = {}
    for version, (manifest, _) in npm_packages()[name].items():
        digest = base64.b64encode(hashlib.sha512(tarball(name, version)).digest()).decode()
        dist = {"tarball": f"{NPM_URL}/{name}/-/{version}.tgz", "integrity": f"sha512-{digest}"}
        versions[version] = {**manifest, "dist": dist}
    return json.dumps({"name": name, "versions": versions, "dist-tags": {"latest": max(versions)}}).encode()


def wheel(name):
    """Version 1.0 of a Python package of any name, with one empty module."""
    info = f"{name}-1.0.dist-info"
    files = {
        f"{name}.py": "",
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{info}/RECORD": "",
    }
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for file, text in files.items():
            archive.writestr(zipfile.ZipInfo(file), text)
    return packed.getvalue()


class Registry(http.server.BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        path = urllib.parse.unquote(urllib.parse.urlsplit(self.path).path).strip("/")
        host = self.headers["Host"].split(":")[0]
        name, _, file = path.partition("/-/")
        if host == "pypi.example" and path.endswith(".whl"):
            self.answer(200, "application/zip", wheel(path.split("-")[0]))
        elif host == "pypi.example":
            file = f"{path.split('/')[-1]}-1.0-py3-none-any.whl"
            self.answer(200, "text/html", f'<!DOCTYPE html><a href="/{file}">{file}</a>'.encode())
        elif host != "npm-registry.example":
            self.answer(200, "text/plain", b"hello from the web\n")
        elif name not in npm_packages():
            self.answer(404, "application/json", b"{}")
        elif file:
            self.answer(200, "application/gzip", tarball(name, file.removesuffix(".tgz")))
        else:
            self.answer(200, "application/json", packument(name))

    def do_POST(self):
        """npm's audit finds nothing."""
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.answer(200, "application/json", b"{}")

    def answer(self, status, content_type, body):
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

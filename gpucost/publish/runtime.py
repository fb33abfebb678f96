"""Python for the reader's browser, and reveal.js: fetched once with npm and pip, checked by hash, and cached."""

import hashlib
import io
import json
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from platformdirs import user_cache_path

import gpucost
from gpucost._files import DATA, ROOT

# Environment variables.
CACHE = "GPUCOST_CACHE"
OFFLINE = "GPUCOST_OFFLINE"

_PYODIDE_FILES = ("pyodide.mjs", "pyodide.asm.mjs", "pyodide.asm.wasm", "python_stdlib.zip", "pyodide-lock.json")
_REVEAL_FILES = ("dist/reveal.js", "dist/reveal.css", "dist/plugin/notes.js", "LICENSE")
_OF_CALCULATORS = ("__init__.py", "_lazy.py", "_search.py", "_words.py", "errors.py", "formulas/*.py", "explorers/*.py")
_WITH_THE_WORKSHOPS_ANSWERS = ("workshop", "slides")  # modules that no page needs, and no learner should get
_NOTICE = (
    "Pyodide is under the Mozilla Public License 2.0, with its source at https://github.com/pyodide/pyodide.\n"
    "It holds CPython, under the PSF licence. Each library's licence is inside its archive.\n"
)
_NPM_PACK = "pack {} --ignore-scripts --no-update-notifier --fetch-retries=0 --fetch-timeout=60000"
_PIP_DOWNLOAD = (
    "download --no-deps --only-binary=:all: --python-version 3.14 --platform pyemscripten_2026_0_wasm32 "
    "--retries 0 --timeout 30 --no-input --disable-pip-version-check"
)


@dataclass(frozen=True)
class Download:
    hashes: Mapping[str, str]  # SHA-256, by the name of each file
    tool: str
    arguments: str  # run in an empty folder


def _wheels() -> Download:
    """Those in `browser-wheels.sha256`, which is the output of sha256sum. A wheel's name holds its version."""
    lines = Path(__file__).with_name("browser-wheels.sha256").read_text(encoding="utf-8").splitlines()
    hashes = {name: sha256 for sha256, name in map(str.split, lines)}
    pins = ["==".join(name.split("-")[:2]) for name in hashes]
    return Download(hashes, "pip", " ".join([_PIP_DOWNLOAD, *pins]))


_PYODIDE_FILE = "pyodide-314.0.8.tgz"
PYODIDE = Download(
    {_PYODIDE_FILE: "9a52704e0ae5b07aaacb8e4fed9f1658e8024694a078695ea45ac79dee4cefcb"},
    "npm",
    _NPM_PACK.format("pyodide@314.0.8"),
)
_REVEAL_FILE = "reveal.js-6.0.2.tgz"
REVEAL = Download(
    {_REVEAL_FILE: "2f0c20bfb02447a198a1ebe8a8c097a5437d035caa38f2820bf4ba887a3eac91"},
    "npm",
    _NPM_PACK.format("reveal.js@6.0.2"),
)
WHEELS = _wheels()


def cache() -> Path:
    return Path(os.environ.get(CACHE) or user_cache_path("gpucost"))


def _unsound(folder: Path, download: Download) -> str | None:
    """The first of its files that is missing there, or is not the expected one."""
    for name, sha256 in download.hashes.items():
        path = folder / name
        if not path.is_file() or hashlib.sha256(path.read_bytes()).hexdigest() != sha256:
            return name
    return None


def _command(tool: str) -> list[str] | None:
    """How to run a tool, or None if it is not installed. This Python's own pip comes first."""
    if tool == "pip" and find_spec("pip"):
        return [sys.executable, "-m", "pip"]
    path = shutil.which(tool)
    return [path] if path else None


def _fetch(download: Download) -> str | None:
    """Put its files in the cache, or say why not."""
    missing = _unsound(cache(), download)
    if missing is None:
        return None
    if os.environ.get(OFFLINE):
        return f"{OFFLINE} is set, and {missing} is not in {cache()}"
    command = _command(download.tool)
    if command is None:
        return f"{download.tool} is not installed"
    command += download.arguments.split()
    try:
        cache().mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cache()) as folder:
            subprocess.run(command, cwd=folder, capture_output=True, check=True, timeout=300)
            if wrong := _unsound(Path(folder), download):
                return f"the {wrong} that {download.tool} fetched does not have the expected hash"
            for name in download.hashes:
                Path(folder, name).replace(cache() / name)
    except subprocess.SubprocessError:
        return f"{download.tool} could not fetch {missing}"
    except OSError as error:
        return f"{cache()} cannot be used ({error.strerror}); name another folder in {CACHE}"
    return None


def fetch() -> str | None:
    """Fill the cache. If that cannot be done, say why."""
    for download in (PYODIDE, WHEELS):
        if reason := _fetch(download):
            return f"The book is complete, but its calculators are off, and so is “Your own memo”: {reason}."
    return None


def install(folder: Path) -> None:
    """Lay the cached runtime out in a built book, with the part of this package that it runs."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    _unpack(_PYODIDE_FILE, _PYODIDE_FILES, folder)
    libraries = {}
    for file in WHEELS.hashes:
        name = file.partition("-")[0]
        libraries[name] = _write_archive(folder, name, _slimmed(cache() / file))
    listings = {
        "archives.json": [libraries["numpy"], _write_archive(folder, "formulas", _zipped(_OF_CALCULATORS))],
        "memo.json": [*libraries.values(), _write_archive(folder, "gpucost", _zipped(["**/*.py"], with_data=True))],
    }
    for name, archives in listings.items():
        (folder / name).write_text(json.dumps(archives), encoding="utf-8")
    (folder / "NOTICE.txt").write_text(_NOTICE, encoding="utf-8")


def install_reveal(folder: Path) -> str | None:
    """Put reveal.js in a built book. If that cannot be done, say why."""
    if reason := _fetch(REVEAL):
        return f"The slides are one scrolling page, because reveal.js is missing: {reason}."
    folder.mkdir(parents=True)
    _unpack(_REVEAL_FILE, _REVEAL_FILES, folder)
    return None


def _unpack(package: str, names: Sequence[str], folder: Path) -> None:
    """Some files of a cached npm package, side by side."""
    with tarfile.open(cache() / package) as archive:
        for name in names:
            if file := archive.extractfile(f"package/{name}"):
                (folder / Path(name).name).write_bytes(file.read())


def _slimmed(wheel: Path) -> bytes:
    """Without the tests, type stubs and C headers, which a reader's browser would download for nothing."""
    packed = io.BytesIO()
    with zipfile.ZipFile(wheel) as whole, zipfile.ZipFile(packed, "w") as slim:
        for entry in whole.infolist():
            if "/tests/" not in entry.filename and not entry.filename.endswith((".pyi", ".h")):
                slim.writestr(entry, whole.read(entry))
    return packed.getvalue()


def _zipped(patterns: Sequence[str], *, with_data: bool = False) -> bytes:
    """A part of this package, laid out as its wheel is. It has no dates, so equal sources give equal bytes."""
    package = Path(gpucost.__file__).parent
    paths = {path.relative_to(package): path for pattern in patterns for path in package.glob(pattern)}
    paths = {place: path for place, path in paths.items() if place.stem not in _WITH_THE_WORKSHOPS_ANSWERS}
    if with_data:
        for path in (*DATA.glob("*.csv"), *DATA.glob("mixtures/*.json"), ROOT / "_toc.yml"):
            paths["_sources" / path.relative_to(ROOT)] = path
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for place, path in sorted(paths.items()):
            archive.writestr(zipfile.ZipInfo(f"gpucost/{place.as_posix()}"), path.read_bytes(), zipfile.ZIP_DEFLATED)
    return packed.getvalue()


def _write_archive(folder: Path, stem: str, data: bytes) -> str:
    """Return its name, which follows its content so that no browser's cache pairs a new page with old formulas."""
    name = f"{stem}-{hashlib.sha256(data).hexdigest()[:12]}.zip"
    (folder / name).write_bytes(data)
    return name

"""The last release, to time beside today's code in the same run."""

import compileall
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

RELEASE = "479777f"
CHECKOUT = Path(__file__).resolve().parent.parent


@contextmanager
def released_environment() -> Iterator[dict[str, str]]:
    """Environment variables under which the `gpucost` command, and `import gpucost`, are the release's."""
    with tempfile.TemporaryDirectory() as temporary:
        archive = Path(temporary, "release.zip")
        source = Path(temporary, "source")
        subprocess.run(["git", "archive", "--output", archive, RELEASE], cwd=CHECKOUT, check=True)
        shutil.unpack_archive(archive, source)
        compileall.compile_dir(source / "gpucost", quiet=1)  # as an installed package is
        # Without the safe path, a Python started in the checkout would import today's package first.
        yield {**os.environ, "PYTHONPATH": str(source), "PYTHONSAFEPATH": "1"}

"""Private. The `gpucost` command: arguments and exit codes. Each command imports only what it needs."""

import json
import os
import signal
import sys
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import click

from gpucost import __version__
from gpucost._files import DATA, KEEP_OUT_OF_GIT, chapters
from gpucost.errors import InputError

_OUT = "gpucost-out"
_PATH = click.Path(path_type=Path)
_CHAPTER = click.Choice(chapters())
_EXAMPLES = sorted(path.parent.name for path in DATA.glob("examples/*/scenario.yml"))
_SET = click.option("--set", "overrides", multiple=True, metavar="KEY=VALUE", help="Change a scenario key.")
_AS_JSON = click.option("--json", "as_json", is_flag=True, help="Print JSON instead of text.")


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__)
def gpucost() -> None:
    """What GPU training really costs, with your own prices."""


def _scenario_options(command: Callable[..., None]) -> Callable[..., None]:
    sheets = click.option("--prices", type=_PATH, multiple=True, help="A price sheet to use. May be repeated.")
    command = sheets(_SET(command))
    return click.argument("scenario", required=False, type=_PATH)(command)


def _load(scenario: Path | None, prices: tuple[Path, ...], overrides: tuple[str, ...]) -> Any:
    from gpucost.scenario import load

    if scenario is None and Path("scenario.yml").is_file():
        click.echo("Note: scenario.yml in this folder is not used unless you name it.", err=True)
    return load(scenario, prices or None, overrides)


@gpucost.command()
@click.argument("folder", metavar="DIR", type=_PATH, required=False)
@click.option("--example", type=click.Choice(_EXAMPLES), help="Copy an example team's files instead.")
def init(folder: Path | None, example: str | None) -> None:
    """Write a starter scenario.yml and prices.csv into DIR. With --example, DIR is optional."""
    if folder is None and example is None:
        raise click.UsageError("Name a folder, as in: gpucost init team")
    folder = folder or Path(str(example))
    source = DATA / "examples" / example if example else DATA / "starter"
    files = {path.name: path.read_bytes() for path in sorted(source.iterdir()) if path.is_file()}
    if taken := [name for name in files if (folder / name).exists() or (folder / name).is_symlink()]:
        raise InputError(
            f"{folder} already holds {' and '.join(taken)}, and init overwrites nothing. Name a new folder."
        )
    if not folder.exists() or not any(folder.iterdir()):
        files[".gitignore"] = KEEP_OUT_OF_GIT
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).write_bytes(content)
    click.echo(f"Put your quotes in {folder / 'prices.csv'}, then run: gpucost build {folder / 'scenario.yml'}")


@gpucost.command()
@_scenario_options
@click.option("--only", multiple=True, type=_CHAPTER, help="Build just this chapter. May be repeated.")
@click.option("--out", type=_PATH, default=_OUT, show_default=True, help="The folder to write.")
def build(only: tuple[str, ...], out: Path, **inputs: Any) -> None:
    """Build the book, for a SCENARIO or for the example team."""
    team = _load(**inputs)
    for note in team.loaded.notes:
        if note.is_caution:
            click.echo(f"Warning: {note.text}", err=True)

    from gpucost.publish.build import build
    from gpucost.publish.kernels import BuildError

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        build(team, [name for name in chapters() if name in only or not only], out)
    except BuildError as error:
        raise click.ClickException(f"{error}\nThe last good book in {out}, if any, is unchanged.") from None
    click.echo(f"Open {out / 'html' / 'index.html'}, or run: gpucost serve {out}")
    if (slides := out / "html" / "slides.html").exists():
        click.echo(f"The workshop's slides, which hold its answers, are in {slides}")


@gpucost.command()
@click.argument("chapter", type=_CHAPTER, metavar="CHAPTER")
@_scenario_options
@_AS_JSON
def calc(chapter: str, as_json: bool, **inputs: Any) -> None:
    """Print one chapter's answer, without building anything."""
    from gpucost import _api

    result = _api.calc(chapter, _load(**inputs))
    click.echo(json.dumps(result.to_dict(), indent=1, allow_nan=False) if as_json else result.answer)


@gpucost.command()
@click.argument("before", type=_PATH)
@click.argument("after", type=_PATH)
@_AS_JSON
def compare(before: Path, after: Path, as_json: bool) -> None:
    """Show what changed, and what each change costs. Each side is a scenario, a results.json or a build's folder."""
    from gpucost import _api

    comparison = _api.compare(before, after)
    click.echo(json.dumps(comparison.to_dict(), indent=1, allow_nan=False) if as_json else str(comparison))


@gpucost.command()
@click.argument("file", type=_PATH, nargs=-1, required=True)
@click.option("--columns", metavar="A,B,...", help="The column names, in order, for a file without a header.")
@click.option("--nodes", type=click.IntRange(1), help="For a spot log: the machines that your job needs at once.")
@_SET
@_AS_JSON
def inspect(file: tuple[Path, ...], columns: str, nodes: int | None, overrides: tuple[str, ...], as_json: bool) -> None:
    """Show what is read from FILE, and what is skipped. A bill or a history of demand may be several files."""
    from gpucost.report.inspection import inspect_files

    inspection = inspect_files(file, columns or None, nodes, overrides)
    click.echo(json.dumps(inspection.to_dict(), indent=1, allow_nan=False) if as_json else str(inspection))


@gpucost.command()
@click.argument("out", metavar="OUT.csv", type=_PATH)
@click.option("--gpu", "gpus", multiple=True, metavar="NAME", help="Fetch only this GPU. May be repeated.")
def prices(out: Path, gpus: tuple[str, ...]) -> None:
    """Fetch today's list prices into a new price sheet."""
    if not find_spec("gpuhunt"):
        raise InputError('This command needs gpuhunt. In your clone of gpucost, run: pip install ".[prices]"')

    from gpucost.publish.list_prices import write_list_prices

    try:
        rows = write_list_prices(out, gpus, tell=lambda text: click.echo(text, err=True))
    except ConnectionError as error:
        raise click.ClickException(str(error)) from None
    click.echo(f"Offers written: {rows:,}. Use them with: gpucost build --prices {out}")


@gpucost.command()
@click.argument("folder", metavar="[DIR]", type=_PATH, default=_OUT)
@click.option("--port", type=click.IntRange(0, 65535), help="The default is 8000, or any free port if that is taken.")
def serve(folder: Path, port: int | None) -> None:
    """Serve a built book to this machine only."""
    from gpucost.publish.server import open_server

    with open_server(folder, port) as server:
        click.echo(f"The book is at http://127.0.0.1:{server.server_port}/ (Ctrl+C stops it)")
        server.serve_forever()


def main() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the arrays are small, so further threads only burn CPU time
    bytes(30_000_000)  # once glibc has freed a large block, it stops handing back and refetching each array's memory
    for stream in (sys.stdout, sys.stderr):
        getattr(stream, "reconfigure", dict)(errors="replace")  # a Windows console may lack some characters
    try:
        gpucost()
    except InputError as error:
        click.echo(f"Error: {error}", err=True)
        sys.exit(2)
    except OSError as error:
        click.echo(f"Error: {error.filename or 'a file'}: {error.strerror or error}.", err=True)
        sys.exit(2)

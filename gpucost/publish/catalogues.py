"""The providers' catalogues, fetched through gpuhunt within a bounded wait. Only `gpucost prices` comes here."""

import multiprocessing
import os
import re
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import date
from multiprocessing.pool import ThreadPool
from pathlib import Path
from typing import TypeVar

from gpuhunt import Catalog, CatalogItem

# gpuhunt's public load() has no time limit, hides why a provider failed, and goes online even for a local folder.
# So its steps are called here one provider at a time, and its version is pinned.
from gpuhunt._internal.catalog import _get_base_url, _get_latest_version

from gpucost._text import clean
from gpucost.publish.runtime import OFFLINE

T = TypeVar("T")

# gpuhunt's name for each provider that has a catalogue, and the book's.
PROVIDERS = {
    "aws": "AWS", "azure": "Azure", "cloudrift": "CloudRift", "gcp": "GCP", "lambdalabs": "Lambda",
    "nebius": "Nebius", "oci": "OCI", "runpod": "RunPod", "verda": "Verda",
}  # fmt: skip
ANSWER_SECONDS = 10.0
DOWNLOAD_SECONDS = 120.0


@dataclass(frozen=True)
class Catalogue:
    """What one provider lists."""

    items: list[CatalogItem]
    as_of: date
    source: str


def fetch() -> tuple[dict[str, Catalogue], dict[str, str]]:
    """By provider: the catalogues that could be had, and why each of the others could not."""
    if folder := os.environ.get("GPUHUNT_CATALOG_DIR"):
        return _for_each(PROVIDERS, lambda provider: _local(provider, Path(folder)), DOWNLOAD_SECONDS)
    if os.environ.get(OFFLINE):
        return {}, dict.fromkeys(PROVIDERS, f"{OFFLINE} is set")
    versions, silent = _for_each(PROVIDERS, lambda name: _get_latest_version(_get_base_url(), name), ANSWER_SECONDS)
    catalogues, broken = _for_each(versions, lambda name: _download(name, versions[name]), DOWNLOAD_SECONDS)
    return catalogues, silent | broken


def _local(provider: str, folder: Path) -> Catalogue:
    items = Catalog(auto_reload=False).query(provider=provider)
    saved = date.fromtimestamp((folder / f"{provider}.csv").stat().st_mtime)
    return Catalogue(items, saved, f"gpuhunt local catalogue {provider}.csv")


def _download(provider: str, version: str) -> Catalogue:
    loaded = Catalog(auto_reload=False)._load_provider(_get_base_url(), provider, version)
    assert loaded is not None  # None means already loaded, and this Catalog is new
    # A catalogue whose rebuilding fails stays published, so a date in its version is truer than today's.
    built = re.match(r"20\d\d[01]\d[0-3]\d(?!\d)", version)
    as_of = date.fromisoformat(built[0]) if built else date.today()
    return Catalogue(loaded.items, as_of, f"gpuhunt catalogue {provider} version {version}")


def _for_each(
    providers: Iterable[str], work: Callable[[str], T], seconds: float
) -> tuple[dict[str, T], dict[str, str]]:
    """Work on all providers at once: the results that came in time, and the reasons for the rest."""
    results: dict[str, T] = {}
    failures: dict[str, str] = {}
    deadline = time.monotonic() + seconds
    # Unlike those of concurrent.futures, a thread of this pool that is stuck on the network lets the program end.
    with ThreadPool(len(PROVIDERS)) as pool:
        jobs = {provider: pool.apply_async(work, [provider]) for provider in providers}
        for provider, job in jobs.items():
            try:
                results[provider] = job.get(timeout=max(deadline - time.monotonic(), 0))
            except multiprocessing.TimeoutError:
                failures[provider] = f"no answer in {seconds:g} seconds"
            except Exception as error:  # whatever is wrong with one catalogue, the others are kept
                cause = getattr(error, "reason", error)  # urllib wraps it
                failures[provider] = clean(str(getattr(cause, "strerror", None) or cause))
    return results, failures

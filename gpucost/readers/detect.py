"""Which reader a file is for, told by its content."""

import re
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from gpucost.errors import InputError
from gpucost.readers.delimited import SEPARATORS, split_rows
from gpucost.readers.prices.columns import header_score, names_gpu, names_price
from gpucost.readers.streams import head
from gpucost.readers.text import clean

_NCCL = re.compile(
    r"nThreads?:? \d+ nGpus|Collective test starting|algbw\W+busbw|NCCL (INFO|WARN|failure)"
    r'|"nccl_version"|"bus_bw"'
)
_OF_REQUESTS = re.compile(r"(?i)token|request|prompt|latency|endpoint|arriv|\b(path|ur[il]|method|status.?code)\b")
_GPU_MODEL = re.compile(r"(?i)\b[ABHLV]\d{2,3}\b")
_JSON = re.compile(r'\s*(\[\s*)?\{\s*"')
_KINDS = (
    "a price sheet; a log of nvidia-smi, DCGM or Weights & Biases; sacct output; a table of time and GPUs; nccl-tests "
    "output; spot availability; and the times or rates of requests"
)


def kind_of(path: Path, columns: Sequence[str] | None = None) -> str:
    """One of prices, gpu_activity, sacct, gpu_demand, all_reduce, spot_availability and requests."""
    name, top = clean(path.name), head(path)
    if not top.strip():
        raise InputError(f"{name} is empty. Check the command that wrote it.")
    rows = [tuple(map(clean, columns))] if columns else _top_rows(top, name)
    priced = any(map(header_score, rows))
    if _NCCL.search(top) and not priced:
        return "all_reduce"
    if '"gap_seconds"' in top or re.match(r'\s*\{\s*"(data|prices)"\s*:\s*\[\s*[\d.]+\s*,', top):
        return "spot_availability"
    if kind := _log_kind(top, rows, columns, priced):
        return kind
    if _JSON.match(top):
        raise InputError(
            f"{name} is JSON, but not of dcgm-exporter, nccl-tests or a spot trace. Save it as CSV, or for Slurm run "
            "sacct with -P instead of --json."
        )
    if priced or any(len(row) > 1 and (names_gpu(row) or names_price(row)) for row in rows):
        return "prices"
    if re.search(r"[$€£]\s?\d|\b[ABHLV]\d{2,3}S?\b.*\d[.,]\d", top):
        return "prices"
    raise InputError(f"{name} is not of a kind that is read: {_KINDS}. If it lacks a header, give --columns.")


def _top_rows(top: str, name: str) -> list[tuple[str, ...]]:
    """The first rows, as each separator would split them."""
    rows: dict[tuple[str, ...], None] = {}
    text = "\n".join(line[:5000] for line in top.split("\n")[:200])
    for separator in SEPARATORS:
        for quotes in (text, text.replace('"', "")):
            try:
                found = (
                    split_rows(quotes, name, len)[1]
                    if separator == "  "
                    else split_rows(f"sep={separator}\n{quotes}", name, len)[1]
                )
                rows |= dict.fromkeys(row.cells for row in islice(found, 200))
                break
            except InputError:
                continue
    return list(rows)


def _log_kind(top: str, rows: list[tuple[str, ...]], columns: Sequence[str] | None, priced: bool) -> str:
    from gpucost.readers import availability, requests
    from gpucost.readers.activity import is_activity
    from gpucost.readers.demand.columns import matching
    from gpucost.readers.series import time_columns
    from gpucost.readers.slurm.job_records import holds_jobs
    from gpucost.readers.times import is_time

    if _JSON.match(top):
        return "gpu_activity" if is_activity(top, columns) else ""
    if requests.ACCESS_LOG.search(top[:20_000]) and not columns:
        return "requests"
    if holds_jobs(top, columns):
        return "sacct"
    headers = [row for row in rows if not row[0][:1].isdigit()]
    timed = [row for row in headers if time_columns(row)]
    if is_activity(top, columns):
        return "gpu_activity"
    wide = [row for row in timed if len(row) > 1]
    of_requests = any(
        {row[at].lower() for at in requests.amount_columns(row)} - {"count"} or _OF_REQUESTS.search(" ".join(row))
        for row in wide
    )
    spells = [" ".join(row) for row in headers if availability.instance_columns(row)]
    if not of_requests and re.search("(?i)cause|reason|preempted|interrupted|evicted", " ".join(spells)):
        return "spot_availability"
    # A heading such as "hour" or "spot" can name a price too, but only a price sheet names models of GPU.
    if priced and (_GPU_MODEL.search(top) or (not of_requests and re.search("(?i)price|cost|on.?demand|[$€£]", top))):
        return ""
    counts = {
        row[at].lower()
        for row in timed
        for at in set(matching(row, "gpus", None)) - set(matching(row, "value", None)) - set(time_columns(row))
    }
    if counts - {"gpu"}:  # that heading can also stand over a GPU's index or model
        return "gpu_demand"
    if of_requests:
        return "requests"
    if spells or any(map(availability.header_score, timed)):
        return "spot_availability"
    if wide:
        return "" if not counts and (priced or any(map(names_price, wide))) else "gpu_demand"
    split = [row for row in rows if any(row[1:])]
    if timed or (not split and requests.is_bare_times(rows)):
        return "requests"
    return "gpu_demand" if split and not priced and any(is_time(row[0]) for row in split[:3]) else ""

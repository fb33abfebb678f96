"""Reading a million jobs from sacct, against a bare pandas.read_csv of the same file."""

import resource
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from _timing import seconds

from gpucost.readers.slurm.sacct import read_sacct

JOBS = 1_000_000


def write(path: Path) -> float:
    """Write a year of jobs, and return their GPU-hours."""
    rng = np.random.default_rng(0)
    submit = np.datetime64("2026-01-01T00:00:00") + np.sort(rng.integers(0, 365 * 86400, JOBS))
    start = submit + rng.exponential(600, JOBS).astype(int)
    elapsed, gpus = rng.exponential(7200, JOBS).astype(int), rng.choice([1, 1, 2, 4, 8, 64], JOBS)
    memory, states = rng.integers(1, 500, JOBS), rng.choice(["COMPLETED", "FAILED", "CANCELLED by 1000"], JOBS)
    with path.open("w") as file:
        file.write("JobID|State|Submit|Start|End|ElapsedRaw|ReqTRES|AllocTRES\n")
        for job in range(JOBS):
            held = f"billing=8,cpu=8,gres/gpu:h100={gpus[job]},gres/gpu={gpus[job]},mem={memory[job]}G,node=1"
            times = f"{submit[job]}|{start[job]}|{start[job] + elapsed[job]}|{elapsed[job]}"
            file.write(f"{job}|{states[job]}|{times}|{held}|{held}\n")
    return float(gpus @ elapsed / 3600)


def gpu_hours(path: Path) -> float:
    demand = read_sacct([path])
    return float(demand.gpus @ demand.hours)


with tempfile.TemporaryDirectory() as folder:
    path, found = Path(folder) / "jobs.txt", []
    expected = write(path)
    taken = min(seconds(lambda: found.append(gpu_hours(path)), 1) for _ in range(3))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3
    bare = seconds(lambda: pd.read_csv(path, sep="|"), 1)
    print(f"{JOBS:,} jobs, {path.stat().st_size / 1e6:.0f} MB: best of 3 in {taken:.1f} s (target 15)")
    print(f"A bare pandas.read_csv takes {bare:.1f} s")
    print(f"{found[0]:,.2f} GPU-hours, of {expected:,.2f} written; peak memory {peak:,.0f} MB")

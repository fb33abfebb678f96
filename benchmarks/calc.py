"""`gpucost calc`: a job's chapters against importing pandas, and the decision's time and memory."""

import compileall
import resource
import statistics
import subprocess
import sys

from _timing import BIN, command_seconds

from gpucost._files import DATA, ROOT


def cpu_seconds(*words: object, repeats: int) -> float:
    """The median, which other work on the machine disturbs less than it does the wall time."""
    times = []
    for _ in range(repeats):
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        subprocess.run([str(word) for word in words], check=True, capture_output=True)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        times.append(after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)
    return statistics.median(times)


compileall.compile_dir(ROOT / "gpucost", quiet=1)  # as pip compiled pandas, even where Python itself may not
pandas = command_seconds(sys.executable, "-c", "import pandas")
print(f"import pandas: {pandas:.2f} s")
for chapter in ("utilization", "job_cost"):
    taken = command_seconds(BIN / "gpucost", "calc", chapter, "--json")
    print(f"calc {chapter}: {taken:.2f} s, {taken / pandas:.2f} times as long (target 2)")

taken = command_seconds(BIN / "gpucost", "calc", "decision", "--json", repeats=5)
# The most that any command so far has held, in KiB on Linux.
peak_mb = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e6
project = command_seconds(BIN / "gpucost", "calc", "project", "--json", repeats=5)
print(f"calc decision: {taken:.2f} s, peak {peak_mb:.0f} MB (target 1,000)")
print(f"calc project: {project:.2f} s, {project / taken:.2f} times as long as the decision (target 1)")

renewal = DATA / "examples/renewal/scenario.yml"
for _ in range(5):  # in turns, because the machine's speed drifts
    pandas = cpu_seconds(sys.executable, "-c", "import pandas", repeats=5)
    taken = cpu_seconds(BIN / "gpucost", "calc", "decision", renewal, "--json", repeats=1)
    print(f"calc decision for renewal: {taken:.1f} s of CPU, {taken / pandas:.1f} times that of pandas (target 15)")

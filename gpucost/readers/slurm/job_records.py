"""The text of each job's fields, from the output of sacct or from a table of jobs."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import pandas as pd

from gpucost._text import clean, heading_key
from gpucost.errors import InputError
from gpucost.readers import logs
from gpucost.readers.log_cells import refuse_any
from gpucost.readers.logs import name_unused
from gpucost.readers.report import Report
from gpucost.readers.text import head, open_text

MAX_BYTES = 1_000_000_000
RECORD_AGAIN = "Run sacct with -P -o JobID,State,Submit,Start,End,ElapsedRaw,ReqTRES,AllocTRES."
_FIELDS = {  # where a file has two headings for one field, the earlier one here is taken
    "id": "jobidraw jobid id",
    "cluster": "cluster",
    "state": "state status",
    "submit": "eligible submit submittime submitted submittedat",
    "start": "start starttime started startedat",
    "end": "end endtime ended endedat finishtime finished finishedat completiontime completedat",
    "seconds": "elapsedraw",
    "elapsed": "elapsed",
    "held": "alloctres",
    "asked": "reqtres",
    "gpus": "gpunum numgpus numgpu ngpus gpucount gpus",
    "type": "gputype gpumodel gpuname acceleratortype",
}
_FREE_TEXT = re.compile(r"jobname|\w*comment|submitline|workdir|constraints")
_OF_SACCT = re.compile(r"(?i)alloc[tg]res|\b(billing|cpu)=\d+[,+]|gres/gpu[=:]|\bjobid\b.*(exitcode|elapsed|partition)")
# In a table of jobs, an unused column may make a job's GPUs a share of one, or a number for each of several workers.
_TELLING_NAMES = (
    r"gpu|accel|%|\b(mig|mps|shared?|slices?|frac\w*|percent|count"
    r"|replicas?|workers?|tasks|n?nodes?|pods|parallelism)\b"
)


def fields_of(headings: Sequence[str]) -> dict[str, int]:
    """The column of each field that a header has."""
    keys = [heading_key(heading) for heading in headings]
    found = {field: [keys.index(key) for key in names.split() if key in keys] for field, names in _FIELDS.items()}
    return {field: places[0] for field, places in found.items() if places}


def holds_jobs(top: str, columns: Sequence[str] | None) -> bool:
    """Whether a file that starts with `top` is sacct's output, or a table of jobs with a start, an end and GPUs."""
    headings = _header(top)[1] or columns or ()
    named = " ".join(map(heading_key, headings))
    is_of_machines = re.search("cause|instance|price|spot|demand|^(?!.*job).*(reason|preempt|interrupt|evict)", named)
    return bool(_OF_SACCT.search(top)) or ({"start", "end", "gpus"} <= set(fields_of(headings)) and not is_of_machines)


def read_jobs(path: Path, columns: Sequence[str] | None, report: Report) -> pd.DataFrame:
    """A column of text for each field that the file has, indexed by line."""
    name = clean(path.name)
    top = head(path)
    line, headings, separator = _header(top)
    if not line:
        if not columns:
            raise InputError(f"{name} has no header of jobs. Give the fields of sacct -o, in order, with --columns.")
        headings = [column.partition("%")[0] for column in columns]
        separator = max("|\t;", key=top.count)
    fields = fields_of(headings)
    needed = {"Start": {"start"}, "AllocTRES": {"held", "gpus"}, "End": {"end", "seconds", "elapsed"}}
    for heading, any_of in needed.items():
        if any_of.isdisjoint(fields):
            raise InputError(f"{name} has no {heading} column. {RECORD_AGAIN}")
    if "held" not in fields or separator in (",", ";", "\t"):  # an ordinary table, with quotes
        table = logs.read_table(path, lambda cells: len(fields_of(cells)) > 2, None if line else headings, MAX_BYTES)
        if "held" not in fields:
            _refuse_parts_of_a_job(table, fields, name)
            used = [headings[at] for at in fields.values()]
            name_unused(table, used, report, names=_TELLING_NAMES, values=r"0[.,]\d+|1")
        blocks = [table.iloc[:, list(fields.values())].set_axis(list(fields), axis="columns")]
    else:
        rows = _rows(path, line, headings, separator, report)
        blocks = [pd.DataFrame(columns=list(fields), dtype=str)]
        while block := {number: [cells[at] for at in fields.values()] for number, cells in islice(rows, 20_000)}:
            blocks.append(pd.DataFrame(list(block.values()), list(block), list(fields), dtype=str))
    jobs = pd.concat(blocks)
    for field in fields:
        jobs[field] = jobs[field].str.strip(' "\xa0')
    return jobs[(jobs != "").any(axis="columns")]


def _refuse_parts_of_a_job(table: pd.DataFrame, fields: dict[str, int], name: str) -> None:
    """A job counts once, so the GPUs of all but one of its workers would be lost."""
    if "id" not in fields:
        return
    rows = table.drop_duplicates()
    ids, starts = rows.iloc[:, fields["id"]], rows.iloc[:, fields["start"]]
    minutes = starts.str[:16]
    lasted = starts != ""
    if "end" in fields:  # a job that failed at once may start again within the minute
        lasted &= rows.iloc[:, fields["end"]].str[:16] != minutes
    is_a_part = pd.DataFrame({"id": ids, "minute": minutes, "lasted": lasted}).duplicated() & lasted
    problem = "has a second row with the same start. If each row is one of its workers, remove the column of ids."
    refuse_any(is_a_part, ids, name, f"{problem} If not, keep one row.")


def _header(top: str) -> tuple[int, list[str], str]:
    """The line, the headings and the separator, which is empty for fixed widths. The line is 0 if there is none."""
    for line, text in enumerate(top.split("\n")[: logs.TOP_ROWS], 1):
        delimiter = re.findall(r"[^\w\s\"]+", text)[:1]  # whatever --delimiter gave
        for separator in (*delimiter, "|", "\t", ";", ",", ""):
            headings = [clean(heading).strip('"') for heading in text[:5000].split(separator or None)]
            if len(fields_of(headings)) > 2 and "sacct " not in text:
                return line, headings, separator
    return 0, [], ""


def _rows(path: Path, top: int, headings: list[str], mark: str, report: Report) -> Iterator[tuple[int, list[str]]]:
    """The line and cells of each row below the line `top`. A job's name can hold the separator or a newline."""
    free = [at for at, heading in enumerate(headings) if _FREE_TEXT.fullmatch(heading_key(heading))]
    widths: list[slice] = []
    begun = ""
    with open_text(path, MAX_BYTES) as lines:
        for line, text in islice(enumerate(lines, 1), top, None):
            if not mark and text.startswith("--"):
                widths = [slice(*dashes.span()) for dashes in re.finditer("-+", text)]
                continue
            cells = (begun + text).rstrip("\n").split(mark) if mark else [text[width].strip() for width in widths]
            spare = len(cells) - len(headings)
            if len(cells) == 1 or text.isspace() or cells == headings:
                continue
            if not text.endswith("\n"):
                report.warn("The last line has no line end. If it was cut off, its job is missing or too small.")
                if spare < 0:
                    return
            if spare < 0 and len(cells) - 1 in free:
                begun += text
                continue
            if spare == 1 and not top and not cells[-1]:  # as -p leaves
                cells.pop()
            elif spare > 0 and free and not begun:
                del cells[free[0] : free[0] + spare]
            elif spare:
                fault = f"has {len(cells)} fields, not {len(headings)}"
                raise InputError(f"{clean(path.name)}, line {line} {fault}. {RECORD_AGAIN}")
            begun = ""
            yield line, cells

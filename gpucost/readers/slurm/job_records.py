"""The fields of each job in the output of sacct, or in a table of jobs."""

import csv
import re
from collections.abc import Callable, Iterator, Sequence
from operator import itemgetter
from pathlib import Path

from gpucost.errors import InputError
from gpucost.readers.series import CUT_OFF, UNENDED, Notes
from gpucost.readers.streams import head, open_text
from gpucost.readers.table import heading_key
from gpucost.readers.text import clean

MAX_BYTES = 2_000_000_000
MAX_JOBS = 3_000_000
FORMAT = "-P -o JobID,State,Submit,Start,End,ElapsedRaw,ReqTRES,AllocTRES"
_FIELDS = {  # where a file has two headings for one field, the earlier one here is taken
    "id": "jobidraw jobid id",
    "cluster": "cluster",
    "state": "state status",
    "submit": "eligible submit submittime submitted submittedat",
    "start": "start starttime started startedat",
    "end": "end endtime ended endedat finishtime finished",
    "elapsed": "elapsedraw elapsed",
    "gpus": "alloctres allocgres gpunum numgpus numgpu ngpus gpucount gpus reqtres",
    "gres": "allocgres",
    "asked": "reqtres",
}
_FREE_TEXT = re.compile(r"jobname|name|\w*comment|submitline|workdir|constraints|extra|std(in|out|err)|wckey")
_LOOKS = {
    "id": re.compile(r"\d\S*"),
    "state": re.compile(r"[A-Z_+]+( by.*)?"),
    "start": re.compile(r"\d.{7,}|Unknown|None"),
    "elapsed": re.compile(r"[\d:.-]+"),
    "gpus": re.compile(r"([^\s=:]+[=:]\S+)?"),
}
# An unended last cell is whole if it is a time, or if another entry follows the GPUs.
_WHOLE = re.compile(r"(\d:\d\d:\d\d|Unknown|None|gres/gpu[=:].*,[a-fh-z][^,]*)\W*$")
_SACCT_ROW = re.compile(
    r"\b(billing|cpu)=\d+[,+]|gres/gpu(:\S{1,80})?=\d|\|(COMPLETED|RUNNING|PENDING|FAILED|TIMEOUT)\|"
)
_COMMA_STEP = re.compile(r"^\s*\d+,\d\d?\s*$")  # a spreadsheet takes the step 12.1 for a number
Splitter = Callable[[str], list[str]]


def fields_of(headings: Sequence[str]) -> dict[str, int]:
    """The column of each field that a header has."""
    keys = [heading_key(heading) for heading in headings]
    found = {field: [keys.index(key) for key in names.split() if key in keys] for field, names in _FIELDS.items()}
    return {field: places[0] for field, places in found.items() if places}


def find_header(top: str) -> tuple[int, list[str], str]:
    """The line, the headings and the separator of a header of jobs. The line is 0 if there is none."""
    for line, text in enumerate(top.split("\n")[:200], 1):
        if len(text) < 5000 and re.search("(?i)job|start|tres", text) and not re.match(r"\W*sacct|.*\bsacct +-", text):
            stated = re.findall(r"[^\w\s\"']+", text.strip(" #"))[:1]  # whatever --delimiter gave
            options = [(text.split(each or None), each) for each in (*stated, "|", "\t", ";", ",", "")]
            headings, separator = max(options, key=lambda option: len(fields_of(option[0])))
            found = fields_of(headings)
            if len(found) >= 3 or {"id", "gpus"} <= set(found) or (len(found) == 2 and "JobID" in text):
                return line, [heading.strip(' "') for heading in headings], separator
    return 0, [], ""


def holds_jobs(top: str, columns: Sequence[str] | None) -> bool:
    """Whether a file that starts with `top` is sacct's output, or a table of jobs with a start, an end and GPUs."""
    headings = find_header(top)[1] or columns or ()
    named = " ".join(map(heading_key, headings))
    if re.search(r"(alloc|req)[tg]res", named) or _SACCT_ROW.search(top):
        return True
    if re.search("cause|instance|price|spot|demand" + "|reason|preempt|interrupt|evict" * ("job" not in named), named):
        return False
    of_slurm = "jobid" in named and re.search("exitcode|elapsed|tresusage|partition|maxrss|alloccpus", named)
    return {"start", "end", "gpus"} <= set(fields_of(headings)) or bool(of_slurm)


def read_records(
    path: Path, columns: Sequence[str] | None, notes: Notes
) -> tuple[dict[str, str], dict[str, list[str]], list[int]]:
    """The heading of each field, its cells, and the line of each job. Steps are left out."""
    name, top = clean(path.name), head(path)
    header_line, headings, separator = find_header(top)
    if not header_line:
        if not columns:
            raise InputError(f"{name} has no header of jobs. Give the fields of sacct -o, in order, with --columns.")
        headings, lines = [column.partition("%")[0] for column in columns], top.split("\n")[:50]
        separator = next((each for each in "|\t;" if 2 * sum(each in line for line in lines) >= len(lines) - 1), "")
        separator = separator or ("" if "  " in top else ",")
    while separator and headings and not heading_key(headings[-1]):  # as -p leaves
        headings.pop()
    fields, width = fields_of(headings), len(headings)
    for lacking, field in (
        ("Start", "start"),
        ("AllocTRES", "gpus"),
        ("End", "elapsed" if "elapsed" in fields else "end"),
    ):
        if field not in fields:
            raise InputError(f"{name} has no {lacking} column. Run sacct with {FORMAT}.")
    split = _splitter(separator, width, "".join(top.split("\n")[header_line : header_line + 1]))
    keys = [heading_key(heading) for heading in headings]
    free = [at for at, key in enumerate(keys) if _FREE_TEXT.fullmatch(key)]
    if separator == "," and sum("tres" in key for key in keys) == 1:
        free.insert(0, fields["gpus"])
    pick, start = itemgetter(*fields.values()), fields["start"]
    job = next(
        (keys.index(key) for key in ("jobid", "jobidraw") if key in keys and "res" in keys[fields["gpus"]]), None
    )
    if "id" not in fields and "jobname" in keys and re.search(r"\b(batch|extern)\b", top):
        raise InputError(f"{name} has steps, but no JobID to tell them from jobs. Run sacct with {FORMAT}.")
    cells_kept: list[str] = []
    kept, steps, broken, known = [], 0, 0, dict[str, str]()
    repeated = [at for at, field in enumerate(fields) if field in ("gpus", "asked", "state")]
    with open_text(path, max_bytes=MAX_BYTES) as stream:
        for line, cells, ended in _rows(iter(stream), header_line, split, width, bool(free)):
            if len(cells) != width and (whole := _mended(cells, width, free, fields, separator)):
                cells = whole
            if not ended and (len(cells) < width or not _is_whole(cells, fields, cells_kept, notes)):
                notes.drop(line, "cut off", CUT_OFF)
            elif len(cells) != width:
                if sum(bool(re.search(r"\d", cell)) for cell in cells) < 2 or (width - 1 in free and len(cells) < 3):
                    notes.skip(line, "not a job")
                else:
                    broken += 1
                    notes.drop(
                        line, f"{len(cells)} fields, not {width}", "Lines that do not fit the columns are left out."
                    )
            elif job is not None and ("." in cells[job] or ("," in cells[job] and _COMMA_STEP.search(cells[job]))):
                steps += 1
            elif not cells[start][:1].isdigit() and (heading_key(cells[start]) == keys[start] or "---" in cells[start]):
                if line != header_line + 1:
                    notes.skip(line, "a repeated header")
                if "---" not in cells[start] and fields_of(cells) != fields:
                    raise InputError(
                        f"{name}, line {line}: this header has other columns. Give that part as its own file."
                    )
            else:
                cells_kept += pick(cells)
                for at in repeated:  # one copy of each, to save memory
                    cells_kept[at - len(fields)] = known.setdefault(cell := cells_kept[at - len(fields)], cell)
                kept.append(line)
                if len(kept) > MAX_JOBS:
                    raise InputError(
                        f"{name} has over {MAX_JOBS:,} jobs, which is the limit. Choose GPU partitions with -r."
                    )
    if broken > max(1, (len(kept) + steps) / 10) or (broken and not kept):
        first = next((skip for skip in notes.skipped if "fields" in skip.reason), notes.skipped[0])
        raise InputError(f"{name}, line {first.line}: {first.reason}. Check --columns, or run sacct with {FORMAT}.")
    if steps and not kept:
        raise InputError(f"{name} has only steps, whose JobID holds a dot. Run sacct with -X {FORMAT}.")
    if steps:
        notes.say("Steps repeat their job's GPUs, and were left out.")
    found = {field: list(map(str.strip, cells_kept[at :: len(fields)])) for at, field in enumerate(fields)}
    return {field: keys[at] for field, at in fields.items()}, found, kept


def _splitter(separator: str, width: int, under_header: str) -> Splitter:
    def quoted(text: str) -> list[str]:
        try:
            return next(csv.reader([text], delimiter=separator, skipinitialspace=True))
        except csv.Error:
            return text.split(separator)

    def spaced(text: str) -> list[str]:
        cells = re.sub(r" by \d+", "", text).split()
        return cells if len(cells) == width else re.split(r"\s{2,}", text.strip())

    if separator in (",", ";", "\t"):
        return lambda text: quoted(text) if '"' in text else text.split(separator)
    if separator:
        return lambda text: text.replace('"', "").split(separator)
    if re.fullmatch(r" *-[- ]+", under_header):  # the dashes of fixed-width output give the columns
        places = [slice(*dashes.span()) for dashes in re.finditer("-+", under_header)]
        return lambda text: [text[place].strip() for place in places]
    return spaced


def _rows(
    lines: Iterator[str], header_line: int, split: Splitter, width: int, has_free_text: bool
) -> Iterator[tuple[int, list[str], bool]]:
    """Each row's line, its cells, and whether it has a line end. Pieces that a newline in free text made are joined."""
    held: list[str] = []
    held_line, ended = 0, True
    for line, text in enumerate(lines, 1):
        if line <= header_line or text.isspace():
            continue
        ended, cells = text[-1] == "\n", split(text.rstrip("\n"))
        if held:
            if len(cells) < width:
                line, cells = held_line, [*held[:-1], held[-1] + cells[0], *cells[1:]]
            else:
                yield held_line, held, True
            held = []
        if 1 < len(cells) < width and (has_free_text or text.count('"') % 2):
            held_line, held = line, cells
        elif any(cells):
            yield line, cells, ended
    if held:
        yield held_line, held, ended


def _mended(cells: list[str], width: int, free: list[int], fields: dict[str, int], separator: str) -> list[str] | None:
    """A row with too many cells, made to fit by giving the spare ones to free text."""
    options = [cells[:width]] if len(cells) > width and not "".join(cells[width:]).strip(" ,;") else []
    if options and not free:
        return options[0]
    for row in (cells, cells[:-1]) if not cells[-1] else (cells,):
        if (spare := len(row) - width) > 0:
            options += [[*row[:at], separator.join(row[at : at + spare + 1]), *row[at + spare + 1 :]] for at in free]
    for row in options:
        if all(look.fullmatch(row[fields[field]].strip()) for field, look in _LOOKS.items() if field in fields):
            return row
    return None


def _is_whole(cells: list[str], fields: dict[str, int], earlier: list[str], notes: Notes) -> bool:
    """Whether a row without a line end can be trusted. `earlier` holds the fields of the rows before it."""
    if (last := len(cells) - 1) not in (places := list(fields.values())):
        return True
    if fields.get("elapsed") == last and "end" in fields and ":" not in cells[last]:
        cells[last] = ""  # End tells the same
        return True
    longest = max(map(len, earlier[places.index(last) :: len(places)]), default=0)
    if fields.get("state") == last or _WHOLE.search(cells[last][-500:]):
        return True
    if typed := "=" not in cells[last] and 0 < longest <= len(cells[last]):  # sacct itself ends every line
        notes.warn(UNENDED)
    return typed

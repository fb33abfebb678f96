"""What a reader must know beside an answer."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Note:
    """A remark on an answer. A caution is one that could change the answer, so it is shown before it."""

    text: str
    is_caution: bool = False


def caution(text: str) -> Note:
    return Note(text, is_caution=True)


def as_note(note: "Note | str") -> Note:
    return note if isinstance(note, Note) else Note(note)

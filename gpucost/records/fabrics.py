"""Fabrics, from the ways in which a quote names them."""

import re
from dataclasses import dataclass
from functools import cache

from gpucost._files import data_rows

_FAMILIES = (
    (r"\befa", "EFA"),
    (r"roce|rdma|spectrum", "RoCEv2"),
    (r"hdr", "InfiniBand HDR"),
    (r"infini|\bib\b|ndr|quantum|\b[efqx]dr\b", "InfiniBand NDR"),
    (r"\btcp\b|ethernet|gbe\b|\bnone\b", "TCP"),
)
_OLDER_GBPS = {"edr": 100, "fdr": 56, "qdr": 40}  # of a link
_OLDER_LINKS = re.compile(r"(?:(?!4x)\b(\d+) ?[x×] ?(?:infiniband )?)?([efq]dr)\b")  # "4X" names one link's lanes
NO_FAST_NETWORK = re.compile(r"\b(?:no|not|non|without)[- ](?:infiniband|ib|rdma|roce|efa)\b")
_LATER = "(?:optional|on request|planned)"
_NOT_INCLUDED = re.compile(rf"[^(),;+]*(?:\({_LATER}\)|\b{_LATER}\b[^(),;+]*)")
_OTHER_HARDWARE = re.compile(r"nvlink|nvswitch|nvme|ssd|manage|front")
_EACH_GPU = re.compile(r" ?(?:(?:per |/)gpu\b(?! (?:node|server|instance))|[x×] ?8\b)")  # after a speed
_SPEED = re.compile(r"(?:(\d+) ?[x×] ?)?(\d+(?:\.\d+)?) ?([gt])(?:b(?:it|e)?(?:/s|ps)?)?\b")


@dataclass(frozen=True)
class Fabric:
    name: str
    bus_gbytes_per_s: float  # between nodes, for the whole node
    assumed: bool = False


@cache
def presets() -> dict[str, tuple[float, float]]:
    """For each name, the nominal Gbit/s and the bus GB/s of a node of eight GPUs."""
    return {row["name"]: (float(row["node_gbps"]), float(row["bus_gbytes_per_s"])) for row in data_rows("fabrics.csv")}


def preset(name: str) -> Fabric:
    return Fabric(name, presets()[name][1])


def at_rate(family: str, node_gbps: float) -> float:
    """Bus bandwidth at another wire rate, if the same share of the wire is reached."""
    nominal, bus = presets()[family]
    return bus * node_gbps / nominal


def _included(text: str) -> str:
    """Without the clauses about extras."""
    return _NOT_INCLUDED.sub("", re.sub(" (with|and|/) ", ";", text.lower()))


def family_of(text: str) -> str | None:
    text = NO_FAST_NETWORK.sub("none", _included(text))
    named = [name for pattern, name in _FAMILIES if re.search(pattern, text)]
    if "infini" in text:
        named = [name for name in named if name != "RoCEv2"]
    return next(iter(named), None)


def _clauses_about(family: str, text: str) -> str:
    """Those that name the family, and then those that may give its speed. RoCE runs on Ethernet."""
    clauses = re.split("[+;]", _included(text).replace(",", ""))
    naming = [clause for clause in clauses if family_of(clause) == family]
    others = [clause for clause in clauses if not _OTHER_HARDWARE.search(clause)]
    if family != "RoCEv2":
        others = [clause for clause in others if family_of(clause) != "TCP"]
    return " ".join([*naming, *others])


@cache
def named_fabric(text: str, gpus_per_node: int) -> Fabric | None:
    """The fabric that a text names, if any. A speed is the node's total, except InfiniBand's usual link speeds.

    >>> named_fabric("RoCE v2, 2x200G", 8).bus_gbytes_per_s, named_fabric("400G InfiniBand", 8).bus_gbytes_per_s
    (40.0, 345.0)
    """
    family = family_of(text)
    if family is None:
        return None
    one_adapter_a_gpu = 1 if family == "TCP" else min(gpus_per_node, 8) / 8
    text = _clauses_about(family, text)
    if (older := _OLDER_LINKS.search(text)) and not re.search("[hn]dr", text):
        text += f" {older[1] or 1}x{_OLDER_GBPS[older[2]]}g"
    if not (speed := _SPEED.search(text)) or not float(speed[2]):
        return Fabric(family, presets()[family][1] * one_adapter_a_gpu)
    gbps = int(speed[1] or 1) * float(speed[2]) * (1000 if speed[3] == "t" else 1)
    is_a_usual_link = family.startswith("InfiniBand") and gbps in (200, 400)
    if not speed[1] and (is_a_usual_link or _EACH_GPU.match(text, speed.end())):
        gbps *= 8 * one_adapter_a_gpu
    exact = next((name for name, (rate, _) in presets().items() if name[:3] == family[:3] and rate == gbps), None)
    return preset(exact) if exact else Fabric(f"{family.split()[0]} {gbps:g}G", at_rate(family, gbps))

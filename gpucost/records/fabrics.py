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
_LINK_GBPS = {"ndr": 400, "hdr": 200, "edr": 100, "fdr": 56, "qdr": 40}
_LINKS = re.compile(r"(?:(?!4x)\b(\d+) ?[x×] ?(?:infiniband )?)?([efhnq]dr)\b")  # "4X" names one link's lanes
NO_FAST_NETWORK = re.compile(r"\b(?:no|not|non|without|w/o)[- ](?:infiniband|ib|rdma|roce|efa)\b")
_NOT_INCLUDED = re.compile(r"optional|request|planned|soon|add-?on|(?<!no )extra|(?:not |un)(?:included|available)")
_AN_UPGRADE = re.compile(r"\d ?[gt]|[hnx]dr|storage|sharp")
_OTHER_HARDWARE = re.compile(r"nvlink|nvswitch|nvme|ssd|manage|front|internet|uplink|\d.* storage")
_CLAUSE_END = re.compile(r"[+;&()]|,(?!\d)| (?:with|and|or|/|[-–]) ")
_ADAPTER = r"(?:(?:nvidia|mellanox|connectx|cx|[hn]dr)\S* )*"
_SPEED = re.compile(
    rf"(?:(?P<before>\d+) ?[x×*] ?{_ADAPTER})?(?P<size>\d+(?:\.\d+)?) ?(?P<unit>[gt])(?:b(?:it|e)?(?:/s|ps)?)?\b"
    r"(?: ?[x×*] ?(?P<after>\d+)\b)?(?P<rest>[^;]*)"
)
_EACH_NODE = re.compile(r"\D*(?:per |/)(?:gpu )?(?:node|server|instance)")
_EACH_GPU = re.compile(r"(?:per |/)gpu\b")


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


def _family(text: str) -> str | None:
    named = [name for pattern, name in _FAMILIES if re.search(pattern, text)]
    if "infini" in text:
        named = [name for name in named if name != "RoCEv2"]
    return next(iter(named), None)


def _subject(text: str) -> str:
    """The kind of network that a text is about, or else "other" hardware, if any. Every fast network has RDMA."""
    if family := _family(text.replace("rdma", "")):
        return family.split()[0]
    return "other" if _OTHER_HARDWARE.search(text) else ""


def _included_parts(text: str) -> list[str]:
    """The text, cut where it turns to another subject, without the parts that are extras or are still to come."""
    text = NO_FAST_NETWORK.sub("none", text[:500].lower())
    text = re.sub(r",(?=\d{3}(?!\d))", "", text)  # 3,200 is 3200, and below, 3,2 is 3.2
    parts = [""]
    for clause in _CLAUSE_END.split(text):
        is_an_extra_of_its_own = _NOT_INCLUDED.search(clause) and _AN_UPGRADE.search(clause)
        is_another_subject = _subject(clause) not in ("", _subject(parts[-1]))
        if _subject(parts[-1]) and (is_an_extra_of_its_own or is_another_subject):
            parts.append("")
        parts[-1] += clause.replace(",", ".") + ";"
    others = [part for part in parts[1:] if "available" not in part]  # as in "Ethernet (InfiniBand available)"
    return [part for part in (parts[0], *others) if not _NOT_INCLUDED.search(part)]


def family_of(text: str) -> str | None:
    return _family("".join(_included_parts(text)))


def _parts_about(family: str, text: str) -> str:
    """Those that name the family. RoCE runs on Ethernet, so that may give its speed."""
    parts = _included_parts(text)
    about_it = [part for part in parts if _family(part) == family]
    if family == "RoCEv2":
        about_it += [part for part in parts if _family(part) == "TCP" and not _OTHER_HARDWARE.search(part)]
    return "".join(about_it)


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
    text = _parts_about(family, text)
    if (links := _LINKS.search(text)) and (links[1] or not re.search("[hn]dr", text)):
        text += f"{links[1] or 1}x{_LINK_GBPS[links[2]]}g"
    if not (speed := _SPEED.search(text)) or not float(speed["size"]):
        return Fabric(family, presets()[family][1] * one_adapter_a_gpu)
    gbps = float(speed["size"]) * (1000 if speed["unit"] == "t" else 1)
    is_a_usual_link = family.startswith("InfiniBand") and gbps in (200, 400)
    is_for_one_gpu = is_a_usual_link or (speed["unit"] == "g" and _EACH_GPU.search(speed["rest"]))
    if adapters := speed["before"] or speed["after"]:
        gbps *= int(adapters)
    elif is_for_one_gpu and not _EACH_NODE.match(speed["rest"]):
        gbps *= 8 * one_adapter_a_gpu
    exact = next((name for name, (rate, _) in presets().items() if name[:3] == family[:3] and rate == gbps), None)
    return preset(exact) if exact else Fabric(f"{family.split()[0]} {gbps:g}G", at_rate(family, gbps))

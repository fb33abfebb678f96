"""GPU specifications, and the many ways in which a GPU's name is written."""

import re
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import NamedTuple

from pydantic import TypeAdapter

from gpucost._files import data_rows
from gpucost._text import clean, heading_key


@dataclass(frozen=True)
class Gpu:
    """One row of data/gpus.csv. Peaks are dense, not sparse; None is a feature that the GPU lacks."""

    name: str
    family: str  # the first word of a listed GPU's name, which decides its efficiency and its software
    memory_gb: float
    fp32_tflops: float
    tf32_tflops: float | None
    half_tflops: float  # FP16 or BF16 on tensor cores
    has_bf16: bool
    fp8_tflops: float | None
    memory_gbytes_per_s: float
    nvlink_gbytes_per_s: float | None  # both ways, where every GPU of a node reaches every other
    full_node_gpus: int
    watts: float


class Identity(NamedTuple):
    """A GPU's name, and whether its variant had to be assumed."""

    name: str
    assumed: bool


class Instance(NamedTuple):
    """One row of data/instances.csv."""

    provider: str
    gpu: str
    gpus: float


# The memory sizes in GB that each model is sold with, the usual one first.
_MEMORY_GB = {
    "V100": (16, 32), "T4": (16,), "L4": (24,), "L40S": (48,), "A100": (40, 80), "H100": (80,), "H200": (141,),
    "B200": (180, 192), "GB200": (186, 192), "MI300X": (192,), "A10G": (24,), "A800": (80,), "H800": (80,),
    "H20": (96,), "H100 NVL": (94,), "RTX 4090": (24,), "RTX PRO 6000": (96,), "B300": (288, 270, 262),
    "GB300": (288, 279), "L40": (48,), "A10": (24,), "RTX A6000": (48,), "RTX 5090": (32,), "MI355X": (288,),
    "GH200": (96, 120, 480),  # nvidia-smi names it by its processor's memory
}  # fmt: skip
_MODELS = {model.lower().replace(" ", ""): model for model in _MEMORY_GB}
# These are sold in one form only.
_CARDS = ("T4", "L4", "L40S", "L40", "A10", "A10G", "H100 NVL", "RTX 4090", "RTX 5090", "RTX A6000", "RTX PRO 6000")
# The spellings of a name of several words, and the one word that stands for them.
_LONG_NAMES = {
    r"h100(.*?)nvl\b": r"h100nvl \1",
    r"h200(.*?)nvl\b": r"h200 \1 pcie",
    r"(gb[23]00)[- ]?nvl[- ]?(72|36|4)\b": r"\1",  # the rack that it comes in
    r"(?:rtx[- ]?|\b)([45]090)\b": r"rtx\1",
    r"(rtx[- ]?|\b)a6000\b(?!.*ada)": "rtxa6000",
    r"(rtx[- ]?)?(pro[- ]?6000|6000[- ]?pro)([- ](se?|ws|wk))?\b": "rtxpro6000",
}
_WORD = re.compile(
    r"nvidia|tesla|(?:[vah]100|[hb]200|b300|[ah]800)(?=sxm|pcie|\d\dg|\b)|sxm\d?(?!\dg)|pcie|hbm\de?|\d+gb?\b|[^\W_]+"
)
_SAYS_NOTHING = re.compile(
    r"nvidia|tesla|amd|instinct|gpus?|tensor|core|hbm\d?e?|gddr[67]x?|vram|oam|mega|volta|turing|ampere|ada|lovelace|hopper"
    r"|blackwell|node|server|cluster|with|infiniband|ib|nvlink|gen[345]|x16|geforce|workstation|edition"
    r"|grace|superchip|ultra"
)
_COUNTS = (
    re.compile(
        r"(?![45]090)(?P<count>\d{1,4}(?:\.\d+)?) ?(?:[x×*]|-?gpus?\b)[-_ ]*(?P<name>.*[^\W_].*)", re.IGNORECASE
    ),
    re.compile(r"(?P<count>\d{1,2}) (?!gb)(?P<name>[a-z].*\d.*)", re.IGNORECASE),
    re.compile(r"(?P<name>.+?)(?<!pcie)(?:[ (_-]+x|(?<=\d)(?<!mi\d{3})x|[ (]*[×*:]) ?(?P<count>\d{1,3})\)?", re.I),
    re.compile(r"(?P<name>.+?)[ (,]+(?P<count>\d{1,2}) ?(?:[x×]|-?gpus?)\)?", re.IGNORECASE),
)
_G2_GPUS = {4: 1.0, 8: 1.0, 12: 1.0, 16: 1.0, 32: 1.0, 24: 2.0, 48: 4.0, 96: 8.0}  # by the vCPUs in its name
# Instance families whose GPU is often listed under a relative's name: that name, and the true one.
_RELATIVES = {
    r"\bg5\.": ("a10", "a10g"),
    r"\bg7e\.|\bg4-standard": ("rtx 6000|rtx6000", "rtxpro6000"),
    r"gb200|\ba4x-high": ("b200", "gb200"),
    r"gb300": ("b300", "gb300"),
    r"gh200": ("h100|h200", "gh200"),
}


@cache
def specifications() -> dict[str, Gpu]:
    """The GPUs of data/gpus.csv by name."""
    adapter = TypeAdapter(Gpu)
    found = {}
    for row in data_rows("gpus.csv"):
        cells = {column: cell or None for column, cell in row.items()}
        cells["family"] = row["name"].split()[0]
        found[row["name"]] = adapter.validate_python(cells)
    return found


def lesser_versions(name: str) -> list[str]:
    """The listed GPUs that this one cannot be slower than, as an H200 cannot be slower than an H100 SXM.

    They have the same peak arithmetic, and no more memory, bandwidth or power.
    """
    gpu = specifications().get(name)
    if gpu is None:
        return []
    return [other.name for other in specifications().values() if other != gpu and _is_no_better(other, gpu)]


def _is_no_better(gpu: Gpu, than: Gpu) -> bool:
    return (
        (gpu.half_tflops, gpu.fp8_tflops) == (than.half_tflops, than.fp8_tflops)
        and gpu.fp32_tflops == than.fp32_tflops
        and gpu.memory_gb <= than.memory_gb
        and gpu.memory_gbytes_per_s <= than.memory_gbytes_per_s
        and (gpu.nvlink_gbytes_per_s or 0) <= (than.nvlink_gbytes_per_s or 0)
        and gpu.watts <= than.watts
    )


@cache
def _instances() -> dict[str, Instance]:
    rows = data_rows("instances.csv")
    return {heading_key(row["instance"]): Instance(row["provider"], row["gpu"], float(row["gpus"])) for row in rows}


def listed_instance(name: str) -> Instance | None:
    """What data/instances.csv knows of an instance type."""
    if (g2 := re.fullmatch(r"g2-standard-(\d+)", name)) and int(g2[1]) in _G2_GPUS:
        return Instance("GCP", "L4", _G2_GPUS[int(g2[1])])
    return _instances().get(heading_key(name).removeprefix("standard").removesuffix("nolssd"))


def is_gpu(text: str) -> bool:
    """Whether a text is the name of a GPU, listed or not."""
    return canonical_name(text) in specifications() or bool(re.match(r"(?i)(?:rtx ?|g?[abh]|mi)\d{3,4}\w?\b", text))


def form_in(text: str) -> str:
    """The form that a text names: nvl, pcie, sxm or none."""
    forms = {_form(word) for word in _words(text)}
    return next((form for form in ("nvl", "pcie", "sxm") if form in forms), "")


@lru_cache(maxsize=4096)
def canonical_name(text: str) -> str:
    """The GPU's name in data/gpus.csv, or the tidied text if it is not there.

    >>> canonical_name("NVIDIA H100 SXM5 80GB"), canonical_name("8x a100-80gb"), canonical_name(" MI325X ")
    ('H100 SXM', 'A100 80GB', 'MI325X')
    """
    count, name = split_count(clean(text))
    return identify(name, count or 1).name


@lru_cache(maxsize=4096)
def split_count(text: str) -> tuple[float | None, str]:
    """The number of GPUs in a name, if it has one, and the rest.

    >>> split_count("8x H100"), split_count("MI300X")
    ((8.0, 'H100'), (None, 'MI300X'))
    """
    for form in _COUNTS if len(text) < 200 else ():
        if (match := form.fullmatch(text)) and float(match["count"]) > 0:
            return float(match["count"]), match["name"].strip()
    return None, text


@lru_cache(maxsize=4096)
def identify(text: str, gpus: float = 1, instance: str = "", memory_gb: tuple[float, ...] = ()) -> Identity:
    """Which GPU a name means. What the name leaves open is taken from the memory, then from the instance's name.

    `memory_gb` holds the readings of a memory column, which may be for one GPU or for all. A word that is not
    understood makes the GPU unknown, so that "H800 PCIe" or "A100 MIG" never gets another GPU's specifications.
    """
    words = _words(_true_name(text, instance))
    models = [_MODELS[word] for word in words if word in _MODELS]
    if len(set(models)) != 1:
        return Identity(text, False)
    model = models[0]
    sizes = _MEMORY_GB[model]
    details = [word for word in words if word not in _MODELS and not _SAYS_NOTHING.fullmatch(word)]
    stated = {int(match[1]) for word in details if (match := re.fullmatch(r"(\d{2,4})(?:gb?)?", word))}
    forms = {_form(word) for word in details if not re.fullmatch(r"\d{2,4}(gb?)?", word)}
    fitting = [size for size in sizes if size in stated] or [size for size in sizes if size * gpus in stated]
    if not forms <= {"sxm", "pcie"} or len(forms) > 1 or len(stated) > 1 or (stated and not fitting):
        return Identity(text, False)

    machine = listed_instance(instance)
    hints = (machine.gpu if machine else instance).lower()
    if not stated and memory_gb:
        fitting = [size for size in sizes if any(abs(gb / size - 1) < 0.08 for gb in memory_gb)]
        if model == "H100" and any(90 < gb < 97 for gb in memory_gb):
            return Identity("H100 NVL", False)
        if not fitting and len(memory_gb) == 1:
            return Identity(f"{model} {memory_gb[0]:.0f}GB", False)
    if len(fitting) != 1:
        # A size counts only right after the model: elsewhere in an instance's name it is the host's memory.
        named = re.search(rf"{model.lower()}[-_ .(]*(?:sxm\d?|pcie)?[-_ ]*(\d\d(?= ?g)|80\b)", hints)
        fitting = [size for size in sizes if named and size == int(named[1])]
    form = forms.pop() if forms else form_in(hints)
    return _variant(model, fitting[0] if fitting else None, form)


def _variant(model: str, memory_gb: int | None, form: str) -> Identity:
    card = {"pcie": " PCIe", "nvl": " NVL"}.get(form, "")
    if model in _CARDS:
        return Identity(model, False)
    if model in ("V100", "A100"):
        return Identity(f"{model} {memory_gb or _MEMORY_GB[model][0]}GB{card}", memory_gb is None)
    if model == "H100":
        return Identity(f"H100{card or ' SXM'}", not form)
    if model == "H200" and card:
        return Identity("H200 NVL", False)
    return Identity(model + card, False)


def _words(text: str) -> list[str]:
    text = re.sub(r"[®™_]|\((?:r|tm)\)", " ", text.lower())
    text = re.sub(r"(?<=\d) ?gi?b\b", "gb", re.sub(r"pci[- ]?e(xpress)?", "pcie", text))
    text = re.sub(r"\b([vahb]|g[hb]|mi)[- ](?=[1238]00)", r"\1", text)
    for spelling, word in _LONG_NAMES.items():
        text = re.sub(spelling, word, text)
    return _WORD.findall(text)


def _true_name(text: str, instance: str) -> str:
    for family, (relative, model) in _RELATIVES.items():
        if re.search(family, instance.lower()):
            return re.sub(rf"\b({relative})\b", model, text.lower())
    return text


def _form(word: str) -> str:
    return "sxm" if re.fullmatch(r"sxm\d?|hgx|dgx", word) else word.replace("h100nvl", "nvl")

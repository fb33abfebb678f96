"""Which columns of a history hold the GPUs in use and the GPUs queued, of which model and in which unit."""

import re
from collections.abc import Sequence

from gpucost.readers.log_series import SECONDS, has_words
from gpucost.readers.logs import words
from gpucost.records.histories import UNTYPED

MODEL = r"[abhlv]\d{2,4}[sg]?|[lt]4|g[bh]\d00|mi\d{3}x?|rtx\d*"
_VARIANT = r"nvidia|amd|tesla|geforce|pro|sxm\d?|pcie?|ie|nvl|hbm\w+|\d+gb?|\d{4}"
_GPU = "n?gpus?|gpucount|numgpus|gpuh|gpuhours|accelerators"
_USE = "use|inuse|used|running|active|busy|allocated|alloc|demand|needed|required|requested|wanted|concurrent"
_QUEUE = "queue|queued|pending|waiting|backlog"
_FILLER = "n|nr|no|num|number|count|qty|of|in|the|avg|average|mean"
_UNIT = "|".join(SECONDS)
_VAGUE = r"(?i)gpu[ _]?(no\.?|nr\.?|number|#)?|value|count"  # beside other columns, such a GPU is an index
_OF_PODS = r".*(nvidia|amd).com.gpu\b.*|\{(?!.*\bresource=).*\}"  # the second is a series whose query dropped its name
_NOT_OF_PODS = r'allocatable|capacity|quota|DCGM|phase="(Succeeded|Failed|Unknown)'


def is_of_pods(heading: str) -> bool:
    """Whether a heading names a series of the GPUs that Kubernetes' pods request."""
    return bool(re.fullmatch(_OF_PODS, heading)) and not re.search(_NOT_OF_PODS, heading)


def says_in_use(heading: str) -> bool:
    return has_words(heading, _USE, allowed=".*")


def queue_columns(headings: Sequence[str]) -> list[str]:
    """The headings of the GPUs that waiting work asks for."""
    pods = [each for each in headings if is_of_pods(each) and 'phase="Pending"' in each]
    return pods or [each for each in headings if has_words(each, _QUEUE, f"{_GPU}|{_FILLER}|{MODEL}|{_VARIANT}")]


def gpu_columns(headings: Sequence[str]) -> list[str]:
    """The headings that could be of the GPUs in use, or of the GPU-hours in each period."""
    headings = [each for each in headings if each]
    if pods := [each for each in headings if is_of_pods(each) and 'phase="Pending"' not in each]:
        return pods
    vague = [each for each in headings if re.fullmatch(_VAGUE, each)]
    found = []
    for heading in headings:
        allowed = f"{_FILLER}|{_VARIANT}|{_UNIT}|total|usage" if unit_seconds(heading) else f"{_FILLER}|{_VARIANT}"
        if heading not in vague and has_words(heading, f"{_GPU}|{_USE}|{MODEL}", allowed):
            found.append(heading)
    return found or (vague if len(headings) == 2 else [])


def model_of(heading: str) -> str:
    """The model of GPU that a heading names, as it is written there.

    >>> model_of("A100-SXM4-80GB"), model_of("h100_gpu_hours"), model_of("gpus")
    ('A100-SXM4-80GB', 'h100', 'type not stated')
    """
    if is_of_pods(heading):
        label = re.search(r'(?:product|model|accelerator|gpu_type)\w*="([^"]+)"', heading, re.IGNORECASE)
        return label[1] if label else UNTYPED
    if not any(re.fullmatch(MODEL, word) for word in words(heading)):
        return UNTYPED
    model = re.sub(rf"(?i)\b({_GPU}|{_USE}|{_FILLER}|{_UNIT}|total|usage)\b", "", heading.replace("_", " "))
    return model.strip(" -()")


def unit_seconds(heading: str) -> int:
    """The seconds in the unit of a heading such as gpu_hours, or 0 if it counts GPUs."""
    said = " ".join(words(heading)).replace("gpuh", "gpu h")
    unit = re.search(rf"(?<!per )(?<!by )\b({_UNIT})\b", said)
    return SECONDS[unit[1]] if unit and not is_of_pods(heading) else 0

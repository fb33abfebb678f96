"""The page on number formats."""

from gpucost._words import count, duration, listed, money, number, percent, times
from gpucost.chapters.precision import CODEC_GBYTES_PER_S, InFormat, published_fp8_speedups, role_bytes, study
from gpucost.explorers.precision import EXPLORER
from gpucost.formulas.memory import state_bytes_per_gpu
from gpucost.readers.gpus import specifications
from gpucost.report import inputs
from gpucost.report.charts import Bar, Chart, bar_chart
from gpucost.report.html import Html, prose, solution, strong, table, verdict
from gpucost.report.sliders import ExplorerView
from gpucost.scenario import Scenario
from gpucost.training.job import steps
from gpucost.training.step_model import constants


def _half_and_eighth(scenario: Scenario) -> tuple[InFormat, InFormat]:
    formats = {one.precision: one for one in study(scenario).formats}
    return formats["bf16" if formats["bf16"].supported else "fp16"], formats["fp8"]


def answer(scenario: Scenario) -> Html:
    result, unit = study(scenario), scenario.currency
    half, eighth = _half_and_eighth(scenario)
    name = half.precision.upper()
    if result.fp8_speedup and half.total_cost and eighth.total_cost:
        first = (
            f"On {result.gpu}, {strong(f'FP8 makes this job {times(result.fp8_speedup)} as fast')} as {name}, which "
            f"takes a run from about {money(half.total_cost, unit)} to {money(eighth.total_cost, unit)}."
        )
    else:
        first = f"{strong(f'{result.gpu} has no FP8 arithmetic')}, so {name} is its fastest format for training."
    training = f"takes {count(half.gpus_for_training, 'GPU')}" if half.gpus_for_training else "does not fit"
    return verdict(
        [
            first,
            f"The 16-bit weights of {scenario.loaded.shape.name} fit on {count(half.gpus_for_weights, 'GPU')}; training it "
            f"{training}, and FP8 does not lower that.",
        ],
        result.notes,
    )


def assumptions(scenario: Scenario) -> Html:
    main = "job.model job.config job.gpu job.gpus training.method training.precision training.software"
    return inputs.assumptions(scenario, main.split(), ["job", "shape", "training"])


def roles(scenario: Scenario) -> Html:
    params = scenario.loaded.shape.params / 1e9
    wide, narrow = role_bytes("fp32"), role_bytes("bf16")
    lines = [(role.replace("_", " ").capitalize(), wide[role], narrow[role], narrow[role]) for role in wide]
    lines += [
        (strong("Training state"), sum(wide.values()), sum(narrow.values()), sum(narrow.values())),
        ("Traffic for one all-reduce", 2 * wide["gradients"], 2 * narrow["gradients"], 2 * narrow["gradients"]),
        ("Resumable checkpoint", 12, 12, 12),
        ("Weights for serving", 4, 2, 1),
    ]
    rows = [(name, *(f"{number(size * params)} GB" if size else "–" for size in sizes)) for name, *sizes in lines]
    return table((f"Full training of {scenario.loaded.shape.name}", "FP32, TF32", "FP16, BF16", "FP8"), rows)


def gpus_needed(scenario: Scenario) -> Html:
    result = study(scenario)
    rows = [
        (one.precision.upper(), str(one.gpus_for_weights), str(one.gpus_for_training or "–")) for one in result.formats
    ]
    method = {"full": "Full training", "lora": "LoRA", "qlora": "QLoRA"}[scenario.training.method]
    return table((f"GPUs of {result.gpu}", "Weights alone", f"{method}, with activations"), rows)


def cost_chart(scenario: Scenario) -> Chart:
    bars = [
        Bar(one.precision.upper(), one.total_cost, f"{money(one.total_cost, scenario.currency)}, {duration(one.hours)}")
        if one.total_cost and one.hours
        else Bar(one.precision.upper(), 0, "does not fit" if one.supported else "not on this GPU")
        for one in study(scenario).formats
    ]
    return bar_chart(
        "The cost and length of the run in each number format.", bars, f"Cost of a run ({scenario.currency})"
    )


def fp8(scenario: Scenario) -> Html:
    result, published = study(scenario), published_fp8_speedups()
    gains = listed(f"{times(gain)} on {gpu}" for gpu, gain in result.fp8_speedup_by_gpu.items())
    lacking = [name for name, gpu in specifications().items() if not gpu.fp8_tflops]
    return prose(
        f"In {len(published)} published pairs of runs on H100, FP8 was between {times(min(published))} and "
        f"{times(max(published))} as fast as BF16. The low end is a small model with very long sequences, where "
        "attention dominates; the high end is the largest model.",
        f"For this job the model expects {gains}." if gains else "",
        f"There is no FP8 on {listed(dict.fromkeys(name.split()[0] for name in lacking))}.",
    )


def reversal(scenario: Scenario) -> Html:
    result = study(scenario)
    half, eighth = _half_and_eighth(scenario)
    if not (result.fp8_speedup and half.total_cost and eighth.total_cost):
        return prose(f"Only another GPU changes this answer: {result.gpu} cannot compute in FP8.")
    saving = half.total_cost - eighth.total_cost
    if saving < 0.005 * half.total_cost:
        return prose("FP8 saves this job almost nothing, because its bill does not depend on the matrix products.")
    return prose(
        f"FP8 stops paying if it needs {strong(percent(result.fp8_speedup - 1) + ' more tokens')} to reach the same "
        f"loss, or if more than {strong(percent(saving / half.total_cost))} of FP8 runs diverge and must start again.",
        f"Otherwise it saves {money(saving * scenario.job.runs_per_year, scenario.currency)} a year, to set against the work "
        "of adopting it.",
    )


def compression(scenario: Scenario) -> Html:
    result = study(scenario)
    low, high = result.compression_break_even_gbytes_per_s
    one = result.bill
    link = one.machine.fabric.bus_gbytes_per_s / one.machine.gpus_per_node
    here = "This job sends nothing between nodes."
    if one.instances > 1:
        place = "below that range" if link < low else "above that range" if link > high else "within that range"
        here = f"Here each GPU's share of the fabric is {number(link, 2)} GB/s, {place}."
    faster = result.compression_best_speedup
    gain = f"make it {times(faster)} as fast" if faster > 1.01 else "gain next to nothing"
    return prose(
        f"That leaves {percent(result.compressed_fraction)} of the size. A GPU codec that runs at "
        f"{CODEC_GBYTES_PER_S[0]} to {CODEC_GBYTES_PER_S[1]} GB/s pays on links slower than "
        f"{strong(f'{number(low, 2)} to {number(high, 2)} GB/s')} per GPU.",
        here,
        f"It waits on communication for {percent(one.pace.network_s / one.pace.step_s)} of each step, so shrinking "
        f"that wait by the same proportion would {gain}.",
    )


def explorer(scenario: Scenario) -> ExplorerView:
    result, k = study(scenario), constants()
    faster = 2 * k.fp8_share / k.matmul_share
    share = (1 - 1 / (result.fp8_speedup or 1.3)) / (1 - 1 / faster)
    one = result.bill
    cost = one.pace.step_s * steps(scenario) / 3600 * one.gpus_paid * one.price_per_gpu_hour
    return ExplorerView(EXPLORER, {"matmul": min(max(share, 0), 1), "faster": faster, "cost": cost}, scenario.currency)


def solve_seventy() -> Html:
    state = state_bytes_per_gpu(params=70, zero_stage=0, data_parallel=1)
    return solution(
        f"Both figures are for weights alone: {70 * 2} GB in BF16 and 70 GB in FP8. Training holds {state:,.0f} GB "
        f"in either format, or {number(state / 80)} GPUs of 80 GB before any activations. A resumable checkpoint is "
        f"{70 * 12} GB, or {70 * 14} with the 16-bit copy."
    )


def solve_zero() -> Html:
    sizes = state_bytes_per_gpu(params=7.5, zero_stage=[0, 1, 2, 3], data_parallel=64)
    return solution(
        f"Without sharding and at stages 1, 2 and 3 it is {listed(f'{gb:.1f}' for gb in sizes)} GB. Stage 1 is enough "
        "for an 80 GB GPU, and costs no extra traffic. Sharding saves far more memory than any number format does."
    )

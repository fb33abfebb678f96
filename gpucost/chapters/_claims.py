"""Figures that circulate among practitioners, recomputed. Their inputs are theirs, and the verdicts are computed."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gpucost.formulas import HOURS_PER_MONTH, HOURS_PER_YEAR
from gpucost.formulas.billing import break_even_speedup
from gpucost.formulas.capacity import best_commitment
from gpucost.formulas.memory import state_bytes_per_gpu
from gpucost.formulas.network import collective_seconds, exponent_entropy_bits
from gpucost.formulas.ownership import break_even_allocated_fraction
from gpucost.formulas.spot import best_interval_hours, expected_run
from gpucost.formulas.spot_simulation import replay
from gpucost.formulas.utilization import break_even_useful_fraction, effective_price
from gpucost.records.fabrics import preset
from gpucost.records.gpus import specifications
from gpucost.scenario import Scenario, load
from gpucost.training import three_clouds as case
from gpucost.training.machines import ONE_NODE, Machine, layout_on
from gpucost.training.saves import RESUMABLE_BYTES, paths
from gpucost.training.tariffs import tariff_of

HOLDS = "holds"
ONLY_WHEN = "holds only when"
WRONG = "wrong"
JUDGEMENT = "a judgement"  # nothing in the claim can be computed

_ROUNDING = 0.03


@dataclass(frozen=True)
class RuleOfThumb:
    name: str
    chapter: str  # that explains why
    claim: str
    verdict: str
    finding: str  # reads on from the verdict
    figures: dict[str, float]


@dataclass(frozen=True)
class Check:
    """A recomputed figure, and the range in which the claim puts it."""

    value: float
    low: float = -math.inf
    high: float = math.inf

    def __float__(self) -> float:
        return float(self.value)

    @property
    def passes(self) -> bool:
        return self.low <= self.value <= self.high


def about(value: Any, claimed: float) -> Check:
    """A figure that the claim states, allowing for its rounding."""
    return Check(float(value), low=claimed * (1 - _ROUNDING), high=claimed * (1 + _ROUNDING))


def rule(name: str, chapter: str, claim: str, finding: str, *, when: str = "", **figures: Any) -> RuleOfThumb:
    """`finding` names its figures in braces, and those that are checks decide the verdict.

    With `when`, the checks are different cases, and it says what sets apart those that pass. Without it, they are
    parts of one claim, which is wrong if any fails.
    """
    passed = [figure.passes for figure in figures.values() if isinstance(figure, Check)]
    if not passed:
        verdict = JUDGEMENT
    elif all(passed):
        verdict = HOLDS
    elif any(passed) and when:
        verdict = ONLY_WHEN
        finding = f"{when}. {finding}"
    else:
        verdict = WRONG
    values = {key: float(figure) for key, figure in figures.items()}
    return RuleOfThumb(name, chapter, claim, verdict, finding.format(**values), values)


@cache
def _list_prices() -> Scenario:
    """The book's own prices and defaults, in USD, whoever the team is."""
    return load()


def idle_time() -> Iterator[RuleOfThumb]:
    cheap, dear = effective_price(price_per_gpu_hour=[1.85, 2.10], useful_fraction=[0.45, 0.85])
    yield rule(
        "two_offers",
        "utilization",
        "A GPU at $1.85 an hour that works 45% of the time costs more than one at $2.10 that works 85%.",
        "An hour of work costs ${cheap:.2f} and ${dear:.2f}. The first GPU must work {level:.1%} of the time to break "
        "even. But most idle time comes from your code, not the provider.",
        cheap=Check(cheap, low=dear),
        dear=dear,
        level=break_even_useful_fraction(
            price_per_gpu_hour=1.85, rival_price_per_gpu_hour=2.1, rival_useful_fraction=0.85
        ),
    )
    idle, busy, spot, monthly = effective_price(
        price_per_gpu_hour=[20, 20, 0.3 * 20, 0.55 * 20], useful_fraction=[0.2, 0.75, 0.9, 0.9]
    )
    spot_alike, monthly_alike = effective_price(price_per_gpu_hour=[0.3 * 20, 0.55 * 20], useful_fraction=0.75)
    yield rule(
        "modes",
        "utilization",
        "At a list price of $20, a used hour costs $100 at 20% utilization and $27 at 75%. On spot it costs $7, and "
        "on a monthly plan $12.",
        "On demand it is ${idle:.0f} and ${busy:.2f}. Spot (30% of list) and monthly (55%) cost ${spot:.2f} and "
        "${monthly:.2f} at 90% utilization, but ${spot_alike:.2f} and ${monthly_alike:.2f} at 75%.",
        when="spot and monthly GPUs are kept busier",
        idle=about(idle, 100),
        busy=about(busy, 27),
        spot=Check(spot, low=6.5, high=7.5),
        monthly=about(monthly, 12),
        spot_alike=Check(spot_alike, low=6.5, high=7.5),
        monthly_alike=about(monthly_alike, 12),
    )
    yield rule(
        "fix_order",
        "utilization",
        "Fix idle time in this order: copy data to local disk, load in parallel, tune checkpoints, size the batch, "
        "change provider.",
        "The best order depends on where you lose time. Measure a whole run to find out.",
    )


def _lost_on_single_gpus(batch_samples: int) -> float:
    """The share of one node's speed that ViT-B/16 loses on four machines of one A100 each."""
    gpu = "A100 40GB"
    scenario = load(overrides={"job": {"model": "ViT-B/16", "gpu": gpu, "gpus": 4, "batch_samples": batch_samples}})
    _, together = layout_on(scenario, Machine(gpu, 4, ONE_NODE))
    _, apart = layout_on(scenario, Machine(gpu, 1, preset("TCP")))
    return 1 - float(together.total()) / float(apart.total())


def three_clouds() -> Iterator[RuleOfThumb]:
    yield rule(
        "v100_bill",
        "job_cost",
        "Four V100s at $12.24 an hour cost $1,003.68 for 82 h on AWS, and a little less for 81 h on Azure.",
        "They come to ${aws:,.2f} and ${azure:,.2f}.",
        aws=about(case.AWS.compute_cost, 1003.68),
        azure=Check(case.AZURE.compute_cost, high=case.AWS.compute_cost),
    )
    yield rule(
        "disk",
        "job_cost",
        "A 200 GB disk at 5,000 IOPS is $26 a month, or about $3 for that run.",
        "It is ${month:.0f} a month, and ${run:.2f} for the run. Downloading 15 GB and sending 5 GB of logs a day to "
        "another region add ${traffic:.2f}.",
        month=about(case.disk_cost(730), 26),
        run=about(case.disk_cost(case.AWS.hours), 3),
        traffic=case.traffic_cost(case.AWS.hours),
    )
    yield rule(
        "gcp",
        "job_cost",
        "The same run is 3.75× cheaper on GCP, with four spot A100s for 54 h and 45 min of waiting.",
        "It is {on_spot:.2f}× cheaper at ${price:.2f} an hour, but only {gpu:.2f}× at GCP's on-demand price. Most of "
        "the saving comes from spot, not from GCP. Waiting is not billed.",
        when="on-demand costs {spot:.2f}× the spot price",
        price=case.GCP.price_per_hour,
        on_spot=about(case.AWS.compute_cost / case.GCP.compute_cost, case.CHEAPER_BY),
        gpu=about(case.SPEED_FACTOR * case.LIST_PRICE_FACTOR, case.CHEAPER_BY),
        spot=case.DISCOUNT_FACTOR,
    )
    yield rule(
        "throughput",
        "job_cost",
        "Those runs took 82, 81 and 54 h, at 187, 185 and 312 images a second.",
        "At those speeds, the run's 90 epochs take {aws:.0f}, {azure:.0f} and {gcp:.0f} h. The hours and the speeds "
        "cannot both be right.",
        aws=about(case.AWS.hours_at_rate, case.AWS.hours),
        azure=about(case.AZURE.hours_at_rate, case.AZURE.hours),
        gcp=about(case.GCP.hours_at_rate, case.GCP.hours),
    )
    yield rule(
        "peak",
        "job_cost",
        "An A100 has 2.5× a V100's peak speed, but ran only 1.68× as fast. Loading data on the GPU raised it to 410 "
        "images a second.",
        "The reported speeds give {gain:.2f}×. The data loader was the bottleneck, and fixing it gained another "
        "{loading:.2f}×.",
        gain=about(case.LOADER_RATE / case.AZURE.images_per_s, 1.68),
        loading=case.GPU_SIDE_RATE / case.LOADER_RATE,
    )
    yield rule(
        "fit",
        "job_cost",
        "That run needs 22 GB on each V100, and AWS does not charge for traffic between regions.",
        "Those V100s have {memory:.0f} GB, and AWS charges ${price:.2f} a GB.",
        memory=Check(specifications()["V100 16GB"].memory_gb, low=case.PEAK_GB),
        price=Check(tariff_of(_list_prices(), "AWS").between_regions_per_gb, high=0),
    )
    yield rule(
        "larger_card",
        "job_cost",
        "An 80 GB card is worth 28% more.",
        "It pays if it runs your job over {needed:.2f}× as fast, or if the job needs the memory.",
        needed=break_even_speedup(price_per_hour=1.28, rival_price_per_hour=1),
    )
    yield rule(
        "single_gpus",
        "fabric",
        "Four machines with one GPU each are 10 to 20% slower than one machine with four.",
        "For ViT-B/16 on A100s over TCP, we estimate a loss of {large:.0%} with a batch of 4,096, {middle:.0%} with "
        "768 and {small:.0%} with 256.",
        when="the batch size suits the network",
        large=Check(_lost_on_single_gpus(batch_samples=4096), low=0.1, high=0.2),
        middle=Check(_lost_on_single_gpus(batch_samples=768), low=0.1, high=0.2),
        small=Check(_lost_on_single_gpus(batch_samples=256), low=0.1, high=0.2),
    )


def _billed(*, work: float, interval: float, save: float, up: float) -> float:
    """Billed hours with no time for restarts, which the claims leave out. Every argument is in hours."""
    run = expected_run(
        work_hours=work, interval_hours=interval, save_hours=save, restart_hours=0, mean_up_hours=up, mean_wait_hours=0
    )
    return float(run.billed_hours)


def _wall_hours(available: ArrayLike) -> float:
    """When a 72 h job that saves every half hour ends, given the hours in which it has machines."""
    run = replay(
        work_hours=72,
        interval_hours=0.5,
        save_hours=1 / 60,
        restart_hours=0.25,
        available=available,
        tick_hours=1,
        start_ticks=[0],
    )
    return float(run.wall_hours[0])


def _spot_shares() -> list[float]:
    """Each list spot price as a share of its on-demand price."""
    return [
        offer.spot_per_gpu_hour / offer.on_demand_per_gpu_hour
        for offer in _list_prices().loaded.offers
        if offer.spot_per_gpu_hour and offer.on_demand_per_gpu_hour
    ]


def savings() -> Iterator[RuleOfThumb]:
    p5 = next(offer for offer in _list_prices().loaded.offers if offer.instance == "p5.48xlarge")
    assert p5.on_demand_per_gpu_hour is not None
    yield rule(
        "h100_run",
        "spot",
        "72 h on eight H100s cost about $7,080 on demand at $98.32 an hour, and $2,180 on spot at $30.",
        "The 72 h cost ${firm:,.2f} and ${spot:,.0f}. With a preemption every 4 h, spot costs ${interrupted:,.0f}. In "
        "this book's price list, AWS now charges ${now:.2f} an hour on demand.",
        when="preemptions are rare",
        firm=about(72 * 98.32, 7080),
        spot=about(72 * 30, 2180),
        interrupted=about(30 * _billed(work=72, interval=0.35, save=1 / 60, up=4), 2180),
        now=8 * p5.on_demand_per_gpu_hour,
    )
    yield rule(
        "no_checkpoints",
        "spot",
        "Without checkpoints that run can waste $4,700 of compute, and $10,000 of people's time.",
        "Each preemption restarts the run from zero. At $30 an hour, that wastes ${calm:,.0f} on average with a "
        "preemption every 50 h, and ${rough:,.0f} with one a day. We did not check people's time.",
        calm=round(30 * (_billed(work=72, interval=72, save=0, up=50) - 72), -2),
        rough=Check(round(30 * (_billed(work=72, interval=72, save=0, up=24) - 72), -2), low=4700),
    )
    yield rule(
        "a100_run",
        "spot",
        "18 h on four A100s cost $295 on demand and $95 on spot, where 3 runs in 10 are preempted.",
        "On demand it is ${firm:.2f}, at $4.10 a GPU-hour. The claim implies {up:.0f} h between preemptions, which is "
        "unusually long.",
        firm=about(4 * 18 * 4.10, 295),
        up=-18 / math.log(0.7),
    )
    yield rule(
        "sweep",
        "spot",
        "240 runs of 45 min cost $1,476 on demand and $410 on spot.",
        "At $4.10 a GPU-hour they cost ${single:,.0f} on one GPU each, and ${double:,.0f} on two.",
        when="each run has two GPUs",
        single=about(240 * 0.75 * 4.10, 1476),
        double=about(2 * 240 * 0.75 * 4.10, 1476),
    )
    hours = 100 / (1 - 20 / 60 / 4)
    yield rule(
        "inflation",
        "spot",
        "100 GPU-hours can become 140 if a preemption every 4 h loses 20 min each time.",
        "They become {hours:.0f} hours. At $1.20 an hour that is ${cost:.0f}, against $400 on demand.",
        hours=about(hours, 140),
        cost=1.2 * hours,
    )
    shares = _spot_shares()
    yield rule(
        "discounts",
        "spot",
        "Spot is 60 to 90% cheaper, or 40 to 70% after preemptions.",
        "In this book's short price list, the discount is {least:.0%} to {most:.0%}. With a preemption every 4 h, a "
        "job with good checkpoints is billed {extra:.0%} more hours, not counting restarts.",
        when="you find the right provider and GPU",
        least=Check(1 - max(shares), low=0.6, high=0.9),
        most=Check(1 - min(shares), low=0.6, high=0.9),
        extra=_billed(work=100, interval=0.35, save=1 / 60, up=4) / 100 - 1,
    )
    yield rule(
        "cap",
        "spot",
        "Spot prices can go from $28.50 to $71 in three days, so cap your bid at 60 to 70% of the on-demand price.",
        "A cap suits a job that can wait. $71 is {share:.0%} of the on-demand $98.32, so with either cap you would "
        "lose your machines until the price fell.",
        share=71 / 98.32,
    )


def risks() -> Iterator[RuleOfThumb]:
    yield rule(
        "value_of_time",
        "spot",
        "Paying $30,000 more to ship three weeks earlier can be right.",
        "It is, if a day is worth more than ${day:,.0f} to you.",
        day=30_000 / 21,
    )
    hour = np.arange(1500)
    outage = (hour >= 36) & (hour < 36 + 6 * 168)
    yield rule(
        "outages",
        "spot",
        "Spot can vanish for six weeks, and GCP's preemptible machines end after 24 h.",
        "Plan for both. A 72 h job with a checkpoint every half hour ends after {gone:,.0f} h with such a gap, and "
        "{capped:.0f} h with that limit. GCP's newer Spot machines have no time limit.",
        gone=_wall_hours(~outage),
        capped=_wall_hours(hour % 25 < 24),
    )
    short = _billed(work=0.75, interval=0.75, save=0, up=4) / 0.75
    yield rule(
        "length",
        "spot",
        "Jobs under 4 h belong on demand. Some say that long jobs are unfit for spot, and others that they suit it "
        "best.",
        "With a preemption every 4 h, a 45 min job with no checkpoints is billed {short:.2f}× its length. Even at the "
        "smallest discount in this book's price list, that is {cost:.0%} of its on-demand cost. A 72 h job with "
        "checkpoints is billed {long:.2f}×. What matters is checkpoints, the number of nodes and the deadline.",
        short=short,
        cost=Check(short * max(_spot_shares()), low=1),
        long=_billed(work=72, interval=0.35, save=1 / 60, up=4) / 72,
    )
    yield rule(
        "advisor",
        "spot",
        "The 20% shown by AWS's Spot Instance Advisor tells you how often a 72 h job is preempted.",
        "Read as a chance per month, 20% would mean {implied:,.0f} h between preemptions. Recorded V100 machines "
        "lasted {measured:.1f} h on average.",
        implied=about(-HOURS_PER_MONTH / math.log(0.8), _list_prices().spot.mean_up_hours),
        measured=_list_prices().spot.mean_up_hours,
    )
    yield rule(
        "tooling",
        "spot",
        "To survive preemption you need a handler for the warning, durable checkpoints with the seed and optimizer, "
        "and a queue that retries. Batch inference and elastic training suit spot.",
        "This is sound advice. Without these, each preemption costs more lost work and more waiting.",
    )
    small, middle, large = 80_000 / (0.55 * np.array([2000, 10_000, 50_000]))
    yield rule(
        "payback",
        "spot",
        "Spending $80,000 on spot tooling pays if compute costs about $10,000 a month or more: quickly at $50,000, "
        "and never at $2,000.",
        "A 55% saving repays it in {middle:.1f} months at $10,000, {large:.1f} at $50,000 and {small:.0f} at $2,000. "
        "That leaves out upkeep and researchers' lost time.",
        small=small,
        middle=middle,
        large=large,
    )
    yield rule(
        "checklist",
        "spot",
        "Use spot if the job is over 4 h, checkpoints every 10 min, costs over $10,000 a month, and has a queue and a "
        "team. Keep urgent work on demand.",
        "The list leaves out the two things that matter most: the discount and the deadline.",
    )


def checkpoints(*, safe_seconds: float) -> Iterator[RuleOfThumb]:
    low = _billed(work=100, interval=5 / 60, save=40 / 3600, up=math.inf) / 100 - 1
    high = _billed(work=100, interval=5 / 60, save=90 / 3600, up=math.inf) / 100 - 1
    yield rule(
        "save_overhead",
        "checkpoints",
        "A checkpoint of 40 to 90 s every 5 min adds 8 to 15% to a run.",
        "It adds {low:.0%} to {high:.0%}. Every 10 min would add {half_low:.0%} to {half_high:.0%}.",
        low=about(low, 0.08),
        high=about(high, 0.15),
        half_low=low / 2,
        half_high=high / 2,
    )
    yield rule(
        "interval",
        "checkpoints",
        "Checkpoint every 5 to 10 min on spot, and every 30 to 60 on demand.",
        "With a preemption every 4 h, the best interval is {quick:.0f} min if a checkpoint takes 10 s, and "
        "{minutes:.0f} min if it takes 1 min. On demand, even the quick one is best written only every {firm:.0f} min, "
        "unless the job stops more than once in ten days.",
        when="checkpoints are quick or stops are frequent",
        firm=Check(60 * float(best_interval_hours(save_hours=10 / 3600, mean_up_hours=240)), low=30, high=60),
        quick=Check(60 * float(best_interval_hours(save_hours=10 / 3600, mean_up_hours=4)), low=5, high=10),
        minutes=Check(60 * float(best_interval_hours(save_hours=1 / 60, mean_up_hours=4)), low=5, high=10),
    )
    yield rule(
        "notice",
        "checkpoints",
        "A preemption warning of two minutes, or even 30 s, is enough for a last checkpoint.",
        "Your checkpoint takes {seconds:,.1f} s to reach storage that outlives the node. That is {of_long:.0%} of "
        "two minutes, and {of_short:.0%} of 30 s.",
        when="you get the longer warning",
        seconds=safe_seconds,
        of_long=Check(safe_seconds / 120, high=1),
        of_short=Check(safe_seconds / 30, high=1),
    )


def hardware(*, read_gbytes_per_s: float) -> Iterator[RuleOfThumb]:
    infiniband, fast_roce, slow_roce = collective_seconds(gb=1, gpus=16, bus_gbytes_per_s=[350, 290, 270])
    yield rule(
        "fabric_gap",
        "fabric",
        "InfiniBand reaches 350 GB/s and RoCE 270 to 290, so the network can double training time, especially above "
        "70B parameters.",
        "At those speeds, RoCE takes at most {low:.2f}× to {high:.2f}× as long. Doubled time points to TCP or too few "
        "adapters, at any model size. On one node the network does not matter.",
        low=fast_roce / infiniband,
        high=Check(slow_roce / infiniband, low=2),
    )
    yield rule(
        "filesystem",
        "fabric",
        "A parallel filesystem reads over 21 GiB/s on two 400 Gbit/s links, which network filesystems cannot.",
        "That is {share:.0%} of the links' speed, so it is plausible, but we did not measure it. Each node of your "
        "job needs {needed:,.1f} MB/s.",
        share=21 * 2**30 / (2 * 400e9 / 8),
        needed=1000 * read_gbytes_per_s,
    )
    yield rule(
        "seventy_billion",
        "precision",
        "A 70B model is 140 GB in BF16 and 70 GB in FP8, so it needs two H100s or one B200.",
        "Those sizes are the weights alone, and in FP8 they would fit one H100. Training needs {state:,.0f} GB "
        "in either format, and a full checkpoint is {checkpoint:.0f} GB.",
        state=Check(float(state_bytes_per_gpu(params=70, zero_stage=0, data_parallel=1)), high=2 * 80),
        checkpoint=70 * RESUMABLE_BYTES,
    )
    weights = np.random.default_rng(0).normal(size=100_000)
    kept = (8 + exponent_entropy_bits(values=weights)) / 16  # the sign and the mantissa stay whole
    yield rule(
        "compression",
        "precision",
        "BF16's exponents compress without loss, which speeds up training.",
        "It helps only on a slow network. The data shrinks to {kept:.0%} of its size, but compressing takes time.",
        kept=kept,
    )
    rate = 140 / 40
    yield rule(
        "gpudirect",
        "checkpoints",
        "GPUDirect Storage checkpoints a 70B model, 140 GB, in under 40 s.",
        "At that {rate:.1f} GB/s the weights take {weights:.0f} s. A full checkpoint, which you need to resume "
        "training, takes {seconds:.0f} s.",
        when="you write only the weights",
        rate=rate,
        weights=Check(70 * 2 / rate, high=40),
        seconds=Check(70 * RESUMABLE_BYTES / rate, high=40),
    )
    yield rule(
        "nvme",
        "checkpoints",
        "NVMe drives in RAID 0 are the standard for checkpoints, and NVMe-oF reaches remote drives within a "
        "millisecond.",
        "The slowest stage sets the speed. In this book's illustrative figures, the drives write {drives:.0f} GB/s, "
        "but software prepares the checkpoint at only {serialising:.0f} GB/s.",
        drives=paths()["nvme_of"]["drives_gbytes_per_s"],
        serialising=paths()["nvme_of"]["serialising_gbytes_per_s"],
    )


def _break_even(share_of_list: float) -> float:
    """The use that a commitment needs, at this share of the on-demand price."""
    yearly = HOURS_PER_YEAR * share_of_list
    return float(break_even_allocated_fraction(annual_cost=yearly, price_per_gpu_hour=1, gpus=1))


def commitments() -> Iterator[RuleOfThumb]:
    yield rule(
        "monthly",
        "commitments",
        "A monthly plan at 55% of the on-demand price breaks even at 50% utilization.",
        "It loses money below {even:.0%}, the ratio of the prices, if you would shut down idle on-demand machines.",
        even=about(_break_even(0.55), 0.5),
    )
    full, partial = effective_price(price_per_gpu_hour=1 - 0.38, useful_fraction=[1, 0.75])
    yield rule(
        "terms",
        "commitments",
        "Reserved contracts save 37 to 40% for one year, and 55 to 60% for three.",
        "A year at 38% off saves {full:.0%} at full utilization, and {partial:.0%} at 75%. One-year contracts only "
        "break even at {one_low:.0%} to {one_high:.0%} utilization, and three-year contracts at {three_low:.0%} to "
        "{three_high:.0%}.",
        when="every hour is used",
        full=Check(1 - full, low=0.37, high=0.40),
        partial=Check(1 - partial, low=0.37, high=0.40),
        one_low=_break_even(1 - 0.40),
        one_high=_break_even(1 - 0.37),
        three_low=_break_even(1 - 0.60),
        three_high=_break_even(1 - 0.55),
    )
    demand = [16, 16, 16, 16, 136]
    best = best_commitment(demand_gpus=demand, committed_per_gpu_hour=2.2, on_demand_per_gpu_hour=3, gpus_per_node=8)
    yield rule(
        "baseline",
        "commitments",
        "Own or reserve your baseline, and rent the peaks.",
        "But the baseline is not the average. A team that usually needs 16 GPUs, and 136 for a fifth of the time, "
        "averages {mean:.0f} and should reserve {gpus:.0f}.",
        mean=np.mean(demand),
        gpus=about(best.gpus, min(demand)),
    )


def elasticity() -> Iterator[RuleOfThumb]:
    aws = tariff_of(_list_prices(), "AWS")
    yield rule(
        "pools",
        "inference",
        "Keep an on-demand pool (0 to 32) for inference, and a spot pool (0 to 64) for training at up to 30% of the "
        "list price. Release nodes after 10 idle minutes.",
        "Set the limits from your own load. The idle minutes add {tail:.0%} to a 45 min job. In this book's price "
        "list, {admitted:.0%} of the spot prices are within that 30%.",
        tail=10 / 45,
        admitted=np.mean(np.array(_spot_shares()) <= 0.3),
    )
    yield rule(
        "cold_start",
        "inference",
        "GPU nodes take 5 to 15 min to start, so inference needs a forecast and spare capacity.",
        "This is sound advice. If traffic doubles in half an hour, a pool with no forecast must keep {low:.0%} to "
        "{high:.0%} spare.",
        low=2 ** (5 / 30) - 1,
        high=2 ** (15 / 30) - 1,
    )
    yield rule(
        "egress",
        "data_locality",
        "Copy only the data in use, say 2 TB a day, and read through a cache. Data going into a cloud is free.",
        "This is sound advice. A month of that costs ${out:,.0f} leaving AWS, and nothing going in.",
        out=round(aws.egress_cost(60_000), -1),
    )
    yield rule(
        "multi_cloud",
        "spot",
        "A second cloud is insurance, not a saving.",
        "It depends on the size of your data. A second site shortens the waits for spot. But each 10 TB costs "
        "${move:,.0f} to move out of AWS, and the second copy costs ${keep:,.0f} a month.",
        move=aws.egress_cost(10_000),
        keep=10_000 * aws.object_per_gb_month,
    )


def ownership(*, staff_for_one: float, staff_for_64: float) -> Iterator[RuleOfThumb]:
    dear, cheap = break_even_allocated_fraction(annual_cost=1_400_000, price_per_gpu_hour=[7, 4], gpus=64)
    yield rule(
        "threshold",
        "on_prem",
        "Owning breaks even at a utilization of yearly cost ÷ (hourly rental price × GPUs × 8,760). No one threshold "
        "suits everyone.",
        "64 GPUs at $1.4 million a year need {dear:.0%} utilization if renting costs $7 an hour, and {cheap:.0%} if "
        "it costs $4.",
        dear=about(dear, 1_400_000 / (7 * 64 * 8760)),
        cheap=about(cheap, 1_400_000 / (4 * 64 * 8760)),
    )
    yield rule(
        "staff",
        "on_prem",
        "Staff is the largest cost of owning, then depreciation, power, cooling, network, storage and financing. "
        "Maintenance lowers utilization.",
        "At your costs, staff comes to {small:.0%} of the largest other cost with one server, and {large:.0%} with 64. "
        "We did not check the rest of the order.",
        when="the cluster is small",
        small=Check(staff_for_one, low=1),
        large=Check(staff_for_64, low=1),
    )
    yield rule(
        "wait",
        "on_prem",
        "If you do not know your utilization, rent and measure for one to six months.",
        "It pays if waiting costs less than a wrong purchase would. The chapter on buying prices the wait for you.",
    )

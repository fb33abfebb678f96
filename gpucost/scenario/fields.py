"""Every key of a scenario, declared once: its type, its default with the source of that, its label and its unit.

Defaults that are money are in US dollars. After a change here, run `scripts/write_scenario_keys.py` for the manual.
"""

from typing import Annotated, Any, Literal

from pydantic import Field

from gpucost.scenario.records import CreditBalance, HeldGpus, PlannedStep, ServerQuote
from gpucost.scenario.types import (
    FROZEN,
    Amount,
    Count,
    Currency,
    Day,
    FabricName,
    File,
    Files,
    Forecast,
    Fraction,
    GpuName,
    Moments,
    Months,
    Names,
    Positive,
    Ratio,
    Section,
    Share,
    Source,
    Spread,
    Switch,
    Text,
    UncertainAmount,
    UncertainChange,
    UncertainFactor,
    UncertainMonths,
    UncertainShare,
    Whole,
    key,
    optional,
)

FORMAT = 1

SpeedByGpu = Annotated[dict[GpuName, Positive], FROZEN]
SpeedRanges = Annotated[dict[GpuName, UncertainFactor], FROZEN]
OwnPlans = Annotated[dict[Text, Annotated[tuple[PlannedStep, ...], Field(max_length=24)]], FROZEN]
Workloads = Annotated[dict[Text, Any], Field(max_length=100), FROZEN]  # each is checked as a scenario of its own
Markers = Annotated[dict[Text, Moments], FROZEN]
ExchangeRates = Annotated[dict[Currency, Positive], FROZEN]

SIZES_OF_DEMAND = ("demand.file", "demand.baseline_gpus", "demand.forecast", "demand.spend_per_month")

# Keys that say the same thing in two ways. A later layer's choice replaces an earlier one's; one layer may give one.
ALTERNATIVES = (
    ("job.model", "job.config"),
    ("job.tokens", "job.samples"),
    *(("demand.file", f"demand.{key}") for key in ("baseline_gpus", "peak_gpus", "peak_fraction")),
    *(
        ("demand.spend_per_month", f"demand.{key}")
        for key in ("file", "baseline_gpus", "peak_gpus", "peak_fraction", "forecast")
    ),
    ("job.tokens_per_s_per_gpu", "job.samples_per_s_per_gpu"),
    ("activity.file", "usage.allocated_fraction"),
    ("network.file", "network.bus_gbytes_per_s"),
    ("spot.file", "spot.mean_up_hours"),
    ("inference.file", "inference.peak_requests_per_s"),
)

_SPOT_TRACES = Source(
    "Used only where the team describes its zone in part; else see spot_zones.csv. "
    "Median over 23 AWS V100 traces of 2022 and 2023: skypilot-org/spot-traces, commit 221da1ab",
    "measured",
    "2024-03-31",
)
_S3 = Source("S3 Standard in Infracost's expected-output files", "second-hand", "2024-09")


class Job(Section):
    """The training run to be priced."""

    model: Text | None = key("Llama 3.1 8B", "Model", unset="from its config or shape")
    config: File | None = optional("The model's Hugging Face config.json", unset="not used")
    gpu: GpuName = key("H100 SXM", "GPU the job runs on today")
    gpus: Count = key(32, "GPUs in the job")
    provider: Text | None = optional("Provider it runs on today", unset="the cheapest for that GPU")
    tokens: Positive | None = key(
        50e9,
        "Tokens in one epoch",
        unset="samples × sequence length",
        source=Source("The example team: continued pre-training", "illustrative", "2026-12-25"),
    )
    samples: Positive | None = optional("Samples in one epoch", unset="tokens ÷ sequence length")
    epochs: Positive = key(1, "Epochs")
    seq_len: Count | None = optional("Sequence length", "tokens a sample", unset="4,096 at most, or an image's patches")
    batch_samples: Count | None = optional(
        "Global batch",
        "samples a step",
        unset="32,768 tokens a GPU, up to 4 million, but at least a sample a GPU",
    )
    runs_per_year: Positive = key(50, "Runs like this", "a year")
    hours: Positive | None = optional("Measured length of the whole run", "h", unset="computed")
    tokens_per_s_per_gpu: SpeedByGpu | None = optional(
        "Measured throughput, as one number or by GPU", "tokens/s per GPU", unset="estimated"
    )
    samples_per_s_per_gpu: SpeedByGpu | None = optional(
        "Measured throughput, as one number or by GPU", "samples/s per GPU", unset="estimated"
    )
    whole_run_factor: UncertainFactor | None = optional(
        "Whole-run factor: a real run's hours over those at benchmark speed",
        "×",
        unset="from published runs, or 1 with a measured speed",
    )
    memory_gb_per_gpu: Positive | None = optional("Measured peak memory", "GB per GPU", unset="computed")
    allowed_gpus: tuple[GpuName, ...] | None = optional(
        "GPUs that the job could use, as a list; any that it already runs on are added", unset="any"
    )
    max_gpus: Count | None = optional("Most GPUs that the job may use", unset="as many as a sensible batch allows")
    spare_gpus: Whole | None = optional(
        "GPUs that you already have free for the job", unset="those that the demand leaves free"
    )
    deadline_hours: Positive | None = optional("Deadline", "h from now", unset="twice the on-demand time")
    budget: Positive | None = optional("Budget for the run", "money", unset="none")
    value_of_a_day: Amount = key(0, "Worth of finishing a day earlier", "money")


class Allowances(Section):
    """What a project's budget holds beside its main run, each as a share of that run's likely cost."""

    trials: Ratio = key(0.1, "Trials and tuning before the run", "% of its cost")
    failed_runs: Ratio = key(0.15, "Runs that diverge or must be redone", "% of its cost")
    evaluation: Ratio = key(0.05, "Evaluation", "% of its cost")


class Dimensions(Section):
    """Your own model. Give `params`, or `layers` and `hidden`, and what else you know. With a `job.model` or a
    `job.config` of your own, these change that shape instead. For a mixture of experts, `params` and `active_params`
    are enough, and together they set the width of an expert."""

    params: Positive | None = optional("Parameters", unset="counted from the shape")
    active_params: Positive | None = optional("Parameters used for a token", unset="counted from the shape")
    layers: Count | None = optional("Layers", unset="typical for the size")
    hidden: Count | None = optional("Hidden size", unset="typical for the size")
    ffn: Count | None = optional("Width of a feed-forward block or expert", unset="3.5 × hidden, or 4 × if not gated")
    heads: Count | None = optional("Attention heads", unset="hidden ÷ 128")
    kv_heads: Count | None = optional("Key and value heads", unset="as many as heads")
    vocab: Whole | None = optional("Vocabulary", "tokens", unset="50,000")
    experts: Count | None = optional("Experts in a layer", unset="1")
    active_experts: Count | None = optional("Experts used for a token", unset="1")
    gated: Switch | None = optional("Gated feed-forward blocks", unset="yes")
    tied: Switch | None = optional("Tied embeddings", unset="no")


class Training(Section):
    """How the model is trained. What is left out of the layout is chosen to fit and to be fast."""

    method: Literal["full", "lora", "qlora"] = key("full", "What is trained")
    lora_rank: Count = key(16, "LoRA rank")
    qlora_slowdown: Positive = key(
        1.39,
        "Computing time of QLoRA",
        "× LoRA's",
        source=Source(
            "45.7 against 32.8 min for Llama 2 7B on one A10G: Lightning-AI/litgpt, config_hub/finetune",
            "measured",
            "2026-12-25",
        ),
    )
    precision: Literal["fp32", "tf32", "fp16", "bf16", "fp8"] = key("bf16", "Precision")
    software: Literal["eager", "compiled", "tuned"] = key("compiled", "Software")
    sharding: Literal["ddp", "zero1", "zero2", "zero3", "fsdp", "hsdp"] | None = optional("Sharding", unset="chosen")
    recompute: Literal["none", "selective", "partial", "full"] | None = optional("Recomputation", unset="chosen")
    micro_batch: Count | None = optional("Micro-batch", "samples", unset="chosen")
    tensor_parallel: Count | None = optional("Tensor-parallel size", unset="chosen")
    pipeline_parallel: Count | None = optional("Pipeline stages", unset="chosen")
    virtual_stages: Count = key(1, "Virtual stages in each pipeline stage")


class Network(Section):
    """The network between nodes. Your cluster is the offer of `job.gpu` from `job.provider`; without a provider,
    it is any offer of that GPU and node size that names no fabric."""

    fabric: FabricName | None = optional("Fabric of your cluster", unset="from the price sheet")
    bus_gbytes_per_s: Positive | None = optional("Its measured bus bandwidth", "GB/s", unset="typical for the fabric")
    file: File | None = optional("Its nccl-tests output", unset="not measured")
    gpus_per_node: Count | None = optional("GPUs in one of its nodes", unset="from the price sheet")
    assumed_fabric: FabricName | None = optional(
        "Fabric of offers that name none", unset="TCP if another quote names a fast one, else InfiniBand for 8 GPUs"
    )


class Data(Section):
    """The training data and the loader that feeds it to the GPUs."""

    dataset_gb: Amount | None = optional("Size of the dataset", "GB", unset="4 bytes a token, or 116 kB an image")
    read_gbytes_per_s: Positive = key(
        0.5,
        "Speed of the storage that holds it",
        "GB/s per node",
        source=Source("The example team: streaming from object storage", "illustrative", "2026-12-25"),
    )
    local_gbytes_per_s: Positive = key(6, "Speed of a node's own NVMe", "GB/s")
    stage_locally: Switch = key(False, "Copy the data to each node first")
    workers_per_gpu: Whole = key(2, "Loader workers; 0 loads between steps", "per GPU")
    samples_per_s_per_worker: Positive | None = optional("Speed of one worker", "samples/s", unset="assumed to keep up")


class Usage(Section):
    """Paid time in which the model is not training."""

    allocated_fraction: Fraction = key(0.85, "Paid hours with a job on the GPUs", "%")
    attainable_allocated_fraction: Fraction = key(0.95, "Paid hours with a job, if idle machines were released", "%")
    startup_minutes: Amount = key(15, "Boot, image pull and compilation", "min")
    logging_seconds_per_hour: Amount = key(60, "Pauses for logging and evaluation", "s an hour")
    rival_provider: Text | None = optional("Provider to compare with", unset="the next cheapest")
    rival_useful_fraction: Fraction | None = optional("Useful share shown in a trial there", "%", unset="modelled")


class ActivityLog(Section):
    """A log of how busy your GPUs were. It replaces the modelled idle time in the chapter on utilization."""

    file: Files | None = optional("Log of GPU activity", unset="a generated example, shown but not used")
    columns: Names | None = optional("Its fields, if it has no header", unset="from its header")
    interval_seconds: Positive | None = optional(
        "Time between samples, if it has no times", "s", unset="from its times"
    )
    markers: Markers | None = optional("Events to mark, by name", "min from its start", unset="none")


class Checkpoint(Section):
    """Saving the job's state. Where a checkpoint takes minutes, the default interval grows to about twenty pauses."""

    interval_minutes: Positive = key(30, "Time between checkpoints today", "min")
    path: Literal[
        "object_store", "network_filesystem", "cpu_staged", "local_nvme", "nvme_of", "parallel_filesystem", "gpudirect"
    ] = key("object_store", "Where checkpoints go")
    method: Literal["gathered", "sharded", "asynchronous", "two_tier"] = key("sharded", "How they are written")
    save_seconds: Amount | None = optional("Measured pause for one checkpoint", "s", unset="computed")
    write_gbytes_per_s: Positive | None = optional(
        "Measured write speed", "GB/s per node", unset="typical for the path"
    )
    fixed_seconds: Amount = key(5, "Pause for any checkpoint, however small", "s")
    restart_minutes: Amount | None = optional(
        "Restart after a preemption or failure", "min", unset="start-up and loading"
    )
    gb: Amount | None = optional("Size of one checkpoint", "GB", unset="12 bytes a trained parameter")
    kept: Whole = key(5, "Checkpoints kept")
    failures_per_1000_node_days: Amount = key(
        6.5,
        "Hardware failures",
        "per 1,000 days of 8 GPUs",
        source=Source("Meta's RSC-1 cluster of A100 nodes, arXiv:2410.21680", "second-hand", "2024-10"),
    )


class Spot(Section):
    """How spot capacity behaves, and what your team can accept.

    Unless you describe your zone, preemptions and waits come from published records, and not from these defaults.
    A rate that you state is for `job.gpus`, and a project that rents more is preempted more often.
    """

    file: File | None = optional("History of availability", unset="not measured")
    nodes: Count | None = optional("Machines that it must show at once", unset="1")
    columns: Names | None = optional("Its fields, if it has no header", unset="from its header")
    mean_up_hours: Positive = key(2.2, "Mean time between preemptions", "h", source=_SPOT_TRACES)
    mean_wait_hours: Amount = key(1.5, "Mean wait for new machines", "h", source=_SPOT_TRACES)
    up_cv: Spread = key(2.1, "How uneven the times between preemptions are (CV)", source=_SPOT_TRACES)
    wait_cv: Spread = key(1.8, "How uneven the waits are (CV)", source=_SPOT_TRACES)
    independent_fraction: Share = key(0, "Preemptions that hit just one node; 0 if timed for the whole job", "%")
    notice_seconds: Amount | None = optional("Warning before a preemption", "s", unset="120 at AWS, else 30")
    save_on_notice: Switch = key(False, "The job checkpoints when it is warned")
    accepted_risk: Share = key(0.1, "Accepted chance of missing the deadline or budget", "%")
    assumed_discount: Share = key(
        0.38,
        "Discount to illustrate with, if no offer has spot",
        "%",
        source=Source(
            "Median over 63 AWS P-family zone rows: anycloud-sh/catalog, commit 0506ee4d", "measured", "2026"
        ),
    )
    trials: Annotated[Count, Field(ge=100, le=100_000)] = key(
        4000, "Simulated runs", source=Source("Enough for a chance to about one point", "fixed", "2026-12-25")
    )
    engineering_cost: Amount = key(80000, "Building the tooling for spot", "money")
    upkeep_per_month: Amount = key(1000, "Upkeep of that tooling", "money a month")
    payback_months: Positive = key(12, "Time in which that tooling should pay back", "months")
    researcher_per_hour: Amount = key(250, "A researcher's time", "money an hour")
    researcher_minutes: Amount = key(2, "Researchers' time lost", "min a preemption")


class Storage(Section):
    """Disks, buckets and traffic for one run. The default download is never more than three checkpoints."""

    disk_gb: Amount = key(500, "Disk", "GB per instance")
    disk_iops: Amount = key(5000, "Provisioned disk speed", "IOPS per instance")
    keep_days: Amount = key(30, "Data and checkpoints kept after the run", "days")
    egress_gb: Amount = key(200, "Downloaded from the cloud", "GB a run")
    between_regions_gb_per_day: Amount = key(5, "Sent between regions", "GB a day")


class DemandSettings(Section):
    """The GPUs that the whole team wants over time: a file, or a baseline and a peak.

    A file starts from where it ends and moves to the level that has lasted. It sets the range of `level` unless you
    state one. Demand also wanders from month to month, unless you state both `level` and `growth_per_year`.
    """

    file: Files | None = optional(
        "History of demand: a table, sacct output or a cloud bill", unset="a generated example"
    )
    columns: Names | None = optional("Its fields, if it has no header", unset="from its header")
    time_column: Text | None = optional("Its column of times", unset="recognised")
    gpus_column: Text | None = optional("Its column of GPUs in use", unset="recognised")
    queued_column: Text | None = optional("Its column of GPUs queued", unset="recognised")
    timezone: Text | None = optional("Its time zone, such as Europe/Berlin", unset="as written")
    count_queued: Switch = key(
        False, "Count queued GPUs as demand", source=Source("Waiting in a queue is not work", "fixed", "2026-12-25")
    )
    baseline_gpus: Amount | None = optional("Usual demand", "GPUs", unset="from the history")
    peak_gpus: Amount | None = optional("Peak demand", "GPUs", unset="from the history")
    peak_fraction: Share | None = optional("Time at the peak", "%", unset="from the history")
    forecast: Forecast | None = optional("Mean demand, by month from now", "GPUs", unset="as today")
    spend_per_month: Positive | None = optional("What you spend on GPUs by the hour", "money a month", unset="not used")
    include_inference: Switch = key(False, "Add the inference pool, as a workload of its own")
    gpu: GpuName | None = optional("GPU in which demand is counted", unset="the job's")
    speeds: SpeedRanges | None = optional(
        "Speed of other GPUs against yours, by name", "×", unset="estimated for the job"
    )
    spot_fraction: Share = key(0.2, "Work that can run on spot", "%")
    level: UncertainFactor = key(
        [0.8, 1, 1.2], "How far off the demand that you gave may be", "× that given", phrase="demand today"
    )
    growth_per_year: UncertainChange = key([-0.25, 0, 0.25], "Growth in demand", "% a year", phrase="growth in demand")


class Money(Section):
    """How options are compared over time.

    Rental prices wander around their trend. If you state `rental_change_per_year` as one value, they follow it exactly.
    """

    horizon_months: Months = key(36, "Horizon", "months")
    discount_rate: Share = key(0.08, "Discount rate", "% a year")
    rental_change_per_year: UncertainChange = key(
        [-0.14, -0.07, 0],
        "Trend in rental prices",
        "% a year",
        phrase="the trend in rental prices",
        source=Source(
            "Midway between the P10 and P90 of twelve-month changes in H100 one-year contracts, 2023 to "
            "2026 (SemiAnalysis index, second-hand); the swings around it are in wandering.csv",
            "estimated",
            "2026-12-25",
        ),
    )
    minimise: Literal["mean", "p90"] = key("mean", "Choose by the average cost, or by the bad case")
    after_horizon: Literal["ends", "continues"] = key("ends", "The need for GPUs, after the horizon")
    futures: Annotated[Count, Field(ge=100, le=100_000)] = key(
        2000, "Simulated futures", source=Source("Enough for a share of wins to about one point", "fixed", "2026-12-25")
    )


class Inference(Section):
    """A pool of nodes that serves requests."""

    file: File | None = optional("History of requests", unset="a generated example")
    columns: Names | None = optional("Its fields, if it has no header", unset="from its header")
    peak_requests_per_s: Positive = key(200, "Daily peak of the generated traffic", "requests/s")
    requests_per_s_per_replica: Positive = key(10, "What one replica serves within your latency target", "requests/s")
    gpus_per_replica: Count = key(1, "GPUs in a replica; on GPUs with NVLink, more if your job's model needs more")
    gpu: GpuName | None = optional("GPU that serves", unset="the job's")
    cold_start_minutes: Annotated[Whole, Field(le=720)] = key(10, "Cold start", "min")
    idle_minutes: Annotated[Whole, Field(le=1440)] = key(10, "Idle time before a node is released", "min")
    min_nodes: Whole = key(0, "Smallest pool", "nodes")
    max_nodes: Count | None = optional("Largest pool", "nodes", unset="no limit")
    unserved_fraction: Share = key(0.001, "Requests that may go unserved", "%")


class Owned(Section):
    """Servers that you might buy, and the place where they would run."""

    quotes: tuple[ServerQuote, ...] | None = optional("Quotes for servers", unset="none, or the listed ones")
    gpu: GpuName | None = optional("GPU of a single quote", unset="the one you use")
    servers: Count | None = optional("Servers to consider", unset="the best number")
    gpus_per_server: Count | None = optional("GPUs in a server", unset="as listed, or 8")
    server_price: Positive | None = optional(
        "Price of a server", "money", unset="a list price", phrase="a server's price"
    )
    life_months: UncertainMonths = key([33, 36, 48], "Working life", "months", phrase="the servers' life")
    resale_fraction: UncertainShare = key(
        [0.05, 0.15, 0.3], "Resale value at its end, if rental prices are flat", "%", phrase="resale value"
    )
    delivery_months: Annotated[Whole, Field(le=60)] = key(3, "From payment to service", "months")
    support_fraction: Share = key(
        0.12,
        "Support and spares",
        "% of the price a year",
        source=Source("Lenovo Press LP2368", "listed", "2026-01-15"),
    )
    maintenance_fraction: Annotated[Share, Field(le=0.9)] = key(0.02, "Hours down for maintenance", "%")
    network: Literal["infiniband", "ethernet"] = key("infiniband", "Network; Ethernet is taken as RoCE")
    network_per_server: Amount | None = optional(
        "Its price", "money a server", unset="by the cluster's size, and none if the job fits one server"
    )
    ethernet_fraction: Share = key(0.7, "Price of Ethernet", "% of InfiniBand's")
    nvme_tb: Amount | None = optional("Shared NVMe", "TB", unset="twice the dataset and checkpoints")
    nvme_per_tb: Amount = key(
        753,
        "Its price",
        "money per TB",
        source=Source("The VDURA index of enterprise TLC drives; it was 115 a year before", "second-hand", "2026-08"),
    )
    server_kw: Positive | None = optional("A whole server's rated draw", "kW", unset="by the GPU")
    load_draw_fraction: Share = key(0.85, "Draw under load", "% of rated")
    idle_draw_fraction: Share = key(0.25, "Draw when idle", "% of rated")
    region: Literal["us", "california", "idaho", "oregon", "texas", "virginia", "washington", "eu"] = key(
        "us", "Region"
    )
    power_per_kwh: UncertainAmount | None = optional(
        "Power", "money per kWh", unset="the region's, −20% to +40%", phrase="the price of power"
    )
    site: Literal["air", "liquid", "colocation"] = key("colocation", "Your own room and its cooling, or colocation")
    air_pue: Annotated[Positive, Field(ge=1)] = key(
        1.54,
        "Total draw with air cooling (PUE)",
        "× the servers'",
        source=Source("The Uptime Institute's survey average", "second-hand", "2025"),
    )
    liquid_pue: Annotated[Positive, Field(ge=1)] = key(
        1.1,
        "Total draw with liquid cooling (PUE)",
        "× the servers'",
        source=Source("Lenovo Press LP2368, a vendor's claim", "listed", "2026-01-15"),
    )
    air_cooling_per_kw: Amount = key(2000, "Building air cooling", "money per kW")
    liquid_cooling_per_kw: Amount = key(3500, "Building liquid cooling", "money per kW")
    space_per_kw_month: Amount = key(
        196.25,
        "Colocation, with power metered on top",
        "money per kW-month",
        source=Source(
            "CBRE, wholesale in US primary markets for 250 to 500 kW; small clusters pay more", "second-hand", "2025-12"
        ),
    )
    all_in_colocation_per_kw_month: Amount | None = optional(
        "Colocation with power and cooling included", "money per kW-month", unset="metered"
    )
    staff_per_year: UncertainAmount = key(
        [121000, 130000, 200000],
        "Full cost of one person",
        "money a year",
        phrase="the cost of a person",
        source=Source(
            "The US median for a systems administrator (BLS) times 1.25 and 1.35; the high end is illustrative",
            "estimated",
            "2024",
        ),
    )
    people: Amount = key(1, "People for the smallest cluster; the default shrinks below 40 kW")
    servers_per_person: Positive = key(32, "Servers of up to 8 GPUs for each further person, hired half-time")
    people_when_renting: Amount = key(0.25, "People that you would need even if you rented")
    loan_fraction: Share = key(0, "Purchase paid with a loan", "%")
    loan_rate: Share = key(0.1, "Its effective interest", "% a year")
    loan_months: Months = key(36, "Its length", "months")


class Locality(Section):
    """All the team's data, when it is kept on site and the GPUs are rented."""

    data_on_site: Switch = key(False, "The data is on site, so renting must pay to reach it")
    dataset_tb: Amount = key(500, "All the data", "TB")
    hot_fraction: Share = key(0.1, "Data that is read most often (the hot set)", "% of the data")
    hit_fraction: Share = key(0.9, "Reads that go to the hot set", "%")
    read_tb_per_day: Amount = key(120, "Read by the GPUs", "TB a day")
    new_tb_per_day: Amount = key(2, "New hot data, replacing old", "TB a day")
    returned_tb_per_day: Amount = key(0.2, "Results brought back", "TB a day")
    object_mb: Positive = key(100, "Size of an object", "MB")
    reads_per_1000: Amount = key(0.0004, "Reading objects", "money per 1,000", source=_S3)
    writes_per_1000: Amount = key(0.005, "Writing objects", "money per 1,000", source=_S3)
    inbound_per_gb: Amount = key(0, "Sending data to the cloud", "money per GB")
    internet_gbps: Positive = key(2, "Your internet link", "Gbit/s")
    dedicated_gbps: Positive = key(10, "A dedicated link", "Gbit/s")
    dedicated_per_month: Amount = key(4000, "Its price", "money a month")
    dedicated_egress_per_gb: Amount = key(0.02, "Egress over it", "money per GB")
    usable_fraction: Fraction = key(0.8, "Share of a link that you can use", "%")


class Requirements(Section):
    """Hard limits. Each removes options, and the memo says what it costs."""

    data_stays_on_site: Switch = key(False, "The data may not leave the site, so nothing is rented")
    no_interruptions: Switch = key(False, "Work may not be preempted, so spot is not used")
    no_purchase: Switch = key(False, "No servers may be bought")
    purchase_budget: Amount | None = optional("Most that all purchases may cost", "money", unset="no limit")
    signing_budget: Amount | None = optional(
        "Most that today's contracts and purchases may owe", "money", unset="no limit"
    )
    longest_term_months: Whole | None = optional("Longest commitment that may be signed", "months", unset="any")
    served_fraction: Share = key(
        0.95,
        "Expected work that must start without waiting",
        "%",
        source=Source("The example team", "illustrative", "2026-12-31"),
    )


class ReviewSettings(Section):
    """An earlier decision, to set against the bill or the history in `demand.file`."""

    results: File | None = optional("The results.json of that decision", unset="a generated example")
    since: Day | None = optional("The day on which it took effect", unset="the day on which it was built")


class FileConventions(Section):
    """How your files are written. Without these, a reader guesses where it must, and says so."""

    date_order: Literal["day_first", "month_first"] | None = optional(
        "Order in a date such as 3/4/2026", unset="guessed"
    )
    decimal_mark: Literal["point", "comma"] | None = optional("Decimal mark in a number such as 2,490", unset="guessed")
    price_unit: Text | None = optional(
        "Unit of prices whose row and heading name none", unset="from a title, or guessed"
    )
    term: Text | None = optional("Term of prices whose row and heading name none", unset="from a line above, or none")


class OwnTariff(Section):
    """A provider's prices for all but the GPUs, under `tariffs.NAME`. The name `all` covers every provider."""

    disk_per_gb_month: Amount | None = optional("Disk", "money per GB-month", unset="list price")
    free_iops: Amount | None = optional("IOPS included with a disk", unset="list terms")
    disk_per_iops_month: Amount | None = optional("Further IOPS", "money per IOPS-month", unset="list price")
    object_per_gb_month: Amount | None = optional("Object storage", "money per GB-month", unset="list price")
    egress_per_gb: Amount | None = optional("Egress, at one flat price", "money per GB", unset="list tiers")
    between_regions_per_gb: Amount | None = optional("Traffic between regions", "money per GB", unset="list price")
    minimum_minutes: Amount | None = optional("Least time billed", "min", unset="list terms")
    step_seconds: Positive | None = optional("Billing step", "s", unset="list terms")


class OwnGpu(Section):
    """A GPU that the book lacks, or a correction to one that it has, under `gpus.NAME`. Peaks are dense, not sparse.
    Write 0 for a feature that the GPU lacks."""

    like: GpuName | None = optional("The nearest listed GPU, which gives the rest", unset="the one of the same name")
    memory_gb: Positive | None = optional("Memory", "GB", unset="that GPU's")
    memory_gbytes_per_s: Positive | None = optional("Memory bandwidth", "GB/s", unset="that GPU's")
    half_tflops: Positive | None = optional("Peak in 16 bits", "TFLOP/s", unset="that GPU's")
    has_bf16: Switch | None = optional("It has BF16", unset="as that GPU")
    fp8_tflops: Amount | None = optional(
        "Peak in FP8; any above 0 counts as twice the 16-bit peak", "TFLOP/s", unset="in proportion to the 16-bit peak"
    )
    tf32_tflops: Amount | None = optional("Peak in TF32", "TFLOP/s", unset="in proportion to the 16-bit peak")
    fp32_tflops: Positive | None = optional("Peak in FP32", "TFLOP/s", unset="that GPU's")
    nvlink_gbytes_per_s: Amount | None = optional(
        "Link to the node's other GPUs, both ways", "GB/s", unset="that GPU's"
    )
    full_node_gpus: Count | None = optional("GPUs in a full node", unset="that GPU's")
    watts: Positive | None = optional("Rated draw, used only if no server of it is listed", "W", unset="that GPU's")


OwnGpus = Annotated[dict[GpuName, OwnGpu], FROZEN]
OwnTariffs = Annotated[dict[Text, OwnTariff], FROZEN]


class Settings(Section):
    """The team, its currency and its prices."""

    format: Count = key(1, "Version of this file format", source=Source("The scenario format", "fixed", "2026-12-25"))
    team: Text = key("the example team", "Team", source=Source("A fictional team", "illustrative", "2026-12-25"))
    seed: Whole = key(1, "Seed for simulations", source=Source("Any fixed seed", "fixed", "2026-12-25"))
    currency: Currency = key(
        "USD", "Currency of every amount", source=Source("The currency of the list prices", "fixed", "2026-12-25")
    )
    exchange_rates: ExchangeRates | None = optional("One unit of another currency, in yours", unset="none")
    prices: Files | None = optional("Price sheet, or a list of them", unset="the list prices")
    include_list_prices: Switch = key(
        False,
        "Add the list prices to your sheet",
        source=Source("A team's sheet replaces the list prices", "fixed", "2026-12-25"),
    )
    holdings: tuple[HeldGpus, ...] | None = optional("GPUs that you own or have under contract", unset="none")
    credits: tuple[CreditBalance, ...] | None = optional("Credits with providers", unset="none")
    plans: OwnPlans | None = optional("Plans of your own, by name", unset="none")
    workloads: Workloads | None = optional("Kinds of work, each with its own inputs", unset="one kind")
    workload: Text | None = optional("The workload that the chapters are about", unset="the first")
    reading: FileConventions
    job: Job
    allowances: Allowances
    shape: Dimensions
    training: Training
    network: Network
    data: Data
    usage: Usage
    activity: ActivityLog
    checkpoint: Checkpoint
    spot: Spot
    storage: Storage
    demand: DemandSettings
    money: Money
    inference: Inference
    owned: Owned
    locality: Locality
    requirements: Requirements
    review: ReviewSettings
    gpus: OwnGpus | None = optional("Specifications of your own GPUs, by name", unset="the book's")
    tariffs: OwnTariffs | None = optional("Prices for storage and traffic, by provider", unset="list prices")

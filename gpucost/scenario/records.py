"""The items of a scenario's lists: what the team holds, its credits, its server quotes and its own plans."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from gpucost.formulas import HOURS_PER_MONTH
from gpucost.scenario.types import Amount, Count, GpuName, Positive, Share, Text, Whole

_ANY_CASE = BeforeValidator(lambda word: word.strip().lower() if isinstance(word, str) else word)
MonthsLeft = Annotated[Whole, Field(le=240)]


class Record(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


class HeldGpus(Record):
    """A running contract, or servers that the team has."""

    kind: Annotated[Literal["committed", "owned"], _ANY_CASE]
    gpu: GpuName
    gpus: Count
    months_left: MonthsLeft  # counted from today, even if it starts later
    start_month: MonthsLeft | None = None
    provider: Text | None = None
    price_per_gpu_hour: Amount | None = None
    cost_per_month: Amount | None = None

    @model_validator(mode="after")
    def _has_one_price(self) -> Self:
        if (self.price_per_gpu_hour is None) == (self.cost_per_month is None):
            raise ValueError("needs one of price_per_gpu_hour and cost_per_month; write 0 if nothing is left to pay")
        if self.start_month and self.start_month >= self.months_left:
            raise ValueError("ends before it starts; months_left counts from today, and not from start_month")
        return self

    @property
    def start(self) -> int:
        return self.start_month or 0

    @property
    def monthly_cost(self) -> float:
        return self.cost_per_month or (self.price_per_gpu_hour or 0) * self.gpus * HOURS_PER_MONTH

    def overlaps(self, other: "HeldGpus") -> bool:
        return self.start < other.months_left and other.start < self.months_left

    def part(self, gpus: int) -> Self:
        """Some of its GPUs, with their share of its cost."""
        monthly = self.cost_per_month and self.cost_per_month * gpus / self.gpus
        return self.model_copy(update={"gpus": gpus, "cost_per_month": monthly})

    def after(self, months: int) -> Self:
        """As it will be stated in some months."""
        left = {"months_left": max(self.months_left - months, 0), "start_month": max(self.start - months, 0) or None}
        return self.model_copy(update=left)


class CreditBalance(Record):
    provider: Text
    amount: Amount
    months_left: MonthsLeft


class ServerQuote(Record):
    gpu: GpuName
    server_price: Positive
    gpus_per_server: Count | None = None
    server_kw: Positive | None = None


class PlannedStep(Record):
    """One line of a plan of the team's own. What it leaves out is taken from the matching quote."""

    action: Annotated[Literal["commit", "buy"], _ANY_CASE]
    gpu: GpuName
    gpus: Count
    month: Annotated[Whole, Field(le=120)] = 0
    provider: Text | None = None
    term_months: Annotated[Count, Field(le=240)] | None = None
    price_per_gpu_hour: Positive | None = None
    prepaid: Share | None = None

    @model_validator(mode="after")
    def _suits_its_action(self) -> Self:
        terms: list[Any] = [self.term_months, self.price_per_gpu_hour, self.prepaid]
        if self.action == "commit" and (self.provider is None or self.term_months is None):
            raise ValueError("is a commitment, so it needs a provider and term_months")
        if self.action == "buy" and any(term is not None for term in terms):
            raise ValueError("is a purchase, which has no term or hourly price; give its price under owned.quotes")
        return self

"""The items of a scenario's lists: what the team holds, its credits, its server quotes and its own plans."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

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
    months_left: MonthsLeft
    provider: Text | None = None
    price_per_gpu_hour: Amount | None = None
    cost_per_month: Amount | None = None

    @model_validator(mode="after")
    def _has_one_price(self) -> Self:
        if (self.price_per_gpu_hour is None) == (self.cost_per_month is None):
            raise ValueError("needs one of price_per_gpu_hour and cost_per_month; write 0 if nothing is left to pay")
        return self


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

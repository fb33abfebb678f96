"""A worked case that does not depend on the scenario: ViT-B/16 on ImageNet, on three clouds.

The inputs are figures that circulate among practitioners, not our measurements. Amounts are in USD.
"""

from dataclasses import dataclass

from gpucost.formulas.billing import storage_cost
from gpucost.formulas.transfer import tiered_cost

IMAGES, GPUS, PEAK_GB = 90 * 1_281_167, 4, 22
V100_PRICE, CHEAPER_BY, DOWN_HOURS = 12.24, 3.75, 0.75
LOADER_RATE, GPU_SIDE_RATE = 312, 410
A100_LIST_PRICE = 4 * 3.67  # four a2-highgpu-1g, as in data/prices.csv


@dataclass(frozen=True)
class Cloud:
    name: str
    hours: float
    images_per_s: float
    price_per_hour: float

    @property
    def compute_cost(self) -> float:
        return self.hours * self.price_per_hour

    @property
    def hours_at_rate(self) -> float:
        return IMAGES / self.images_per_s / 3600


AWS = Cloud("AWS, V100, on-demand", 82, 187, V100_PRICE)
AZURE = Cloud("Azure, V100, on-demand", 81, 185, V100_PRICE)
GCP = Cloud("GCP, A100, spot", 54, LOADER_RATE, AWS.compute_cost / CHEAPER_BY / 54)

SPEED_FACTOR = AWS.hours / GCP.hours
LIST_PRICE_FACTOR = V100_PRICE / A100_LIST_PRICE
DISCOUNT_FACTOR = A100_LIST_PRICE / GCP.price_per_hour


def disk_cost(hours: float) -> float:
    return float(
        storage_cost(
            gb=200, price_per_gb_month=0.08, hours=hours, iops=5000, free_iops=3000, price_per_iops_month=0.005
        )
    )


def traffic_cost(hours: float) -> float:
    """15 GB to the internet with the month's free allowance already spent, and 5 GB a day between regions."""
    return float(tiered_cost(gb=15, tier_sizes_gb=[], prices_per_gb=[0.09])) + 5 * hours / 24 * 0.02

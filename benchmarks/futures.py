"""10,000 futures over 60 months, for every option. The targets are 2 s and 500 MB."""

import tracemalloc

from _timing import seconds

from gpucost.capacity import fleet
from gpucost.chapters import commitments, on_prem
from gpucost.scenario import load

team = load(overrides={"money.horizon_months": 60, "demand.spot_fraction": 0.2})
fleets = [fleet.Fleet(), *(fleet.Fleet(term.rate, 3) for term in commitments.terms(team))]
fleets += [on_prem.owned_fleets(team)[0], fleet.Fleet(fleets[-1].rate, 1, servers=2)]


def compare() -> None:
    for key in [key for key in team.loaded.memo if key[1] in ("simulated", "drawn")]:
        del team.loaded.memo[key]
    fleet.compare(team, fleets)


taken = seconds(compare)
tracemalloc.start()
compare()
print(f"{len(fleets)} options: {taken:.2f} s, peak {tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB")

"""One module a chapter: a few public steps, its `verdict`, and `calc`, which calls them in order."""

from gpucost.errors import InputError
from gpucost.scenario import Scenario
from gpucost.scenario.workloads import has_workloads
from gpucost.training.defaults import with_billed_contracts, with_enough_gpus, with_runs_that_fit

__all__ = ["prepared"]

_WITH_YEARLY_AMOUNTS = ("utilization", "checkpoints", "precision", "spot")


def prepared(team: Scenario, chapter: str = "") -> Scenario:
    """The scenario as a chapter works on it.

    Of several workloads, it is one, with its share of what the team holds. A job that states no number of GPUs gets
    one on which it fits. A team that names an earlier run to review, and lists no holdings, holds what that finds.
    A job that is repeated over a year runs no more often than the year has room for, unless the team says so.
    """
    team = _with_its_gpus(team, chapter)
    if chapter in _WITH_YEARLY_AMOUNTS:
        return with_runs_that_fit(team)
    return team


def _with_its_gpus(team: Scenario, chapter: str) -> Scenario:
    if not has_workloads(team) and team.workload and not team.loaded.inputs.part.name:
        raise InputError(f"workload: there is none named {team.workload}, since the scenario has no workloads.")
    if not has_workloads(team) and team.review.results is None:
        return with_billed_contracts(with_enough_gpus(team))
    from gpucost.chapters.turns import as_held_today  # these load every model
    from gpucost.chapters.workloads import in_focus

    if team.review.results and team.credits:
        from gpucost.chapters.review.without_records import check_credits_are_current  # it needs pandas

        check_credits_are_current(team)
    if has_workloads(team):
        team = in_focus(team, chapter)
    team = with_enough_gpus(team)
    return team if chapter == "review" else as_held_today(team)  # a review finds for itself what the team holds

"""Teams whose requirements leave no quote, and models that outgrow the default count of GPUs."""

import pytest
from helpers import make_team

import gpucost
from gpucost._files import chapters
from gpucost.errors import InputError

NO_ON_DEMAND = "A,H100 SXM,8,gpu-hour,,1.2,2,InfiniBand NDR\n"
ONLY_SPOT = "A,H100 SXM,8,gpu-hour,,1.2,,InfiniBand NDR\n"
ON_DEMAND = "A,H100 SXM,8,gpu-hour,3,,,InfiniBand NDR\n"
FIRM_AND_SHORT = {"requirements.no_interruptions": True, "requirements.longest_term_months": 6}
QUICK = {"money.futures": 100, "spot.trials": 200}
FLEET = {"demand.baseline_gpus": 128}
HUGE = {"job.model": "Llama 3.1 405B"}


@pytest.mark.parametrize("chapter", ["job_cost", "spot", "project", "checkpoints"])
def test_the_requirement_that_no_quote_meets_is_refused(tmp_path, chapter):
    """The limit on terms rules out nothing here, so it is not blamed."""
    with pytest.raises(InputError, match=r"^requirements\.no_interruptions: "):
        gpucost.calc(chapter, make_team(tmp_path, ONLY_SPOT, FIRM_AND_SHORT, QUICK))


@pytest.mark.parametrize("asked", [{"job.tokens": 1e10}, {"job.deadline_hours": 100}, FLEET | {"job.tokens": 1e10}])
def test_the_refusal_names_both_requirements(tmp_path, asked):
    with pytest.raises(InputError, match=r"requirements\.no_interruptions and requirements\.longest_term_months"):
        gpucost.calc("project", make_team(tmp_path, NO_ON_DEMAND, FIRM_AND_SHORT, QUICK, asked))


def test_a_project_blames_a_requirement_only_if_lifting_it_would_help(tmp_path):
    rows = "provider,gpu,gpus,per,on_demand,max_gpus\nA,H100 SXM,8,gpu-hour,3,8\n"
    job = {"job.model": "Llama 3.1 405B", "job.gpus": 512, "job.deadline_hours": 100}
    with pytest.raises(InputError, match="at most 8 GPUs"):
        gpucost.calc("project", make_team(tmp_path, rows, FIRM_AND_SHORT, QUICK, job))


def test_a_provider_that_is_ruled_out_is_not_said_to_lack_an_offer(tmp_path):
    team = make_team(tmp_path, ONLY_SPOT + ON_DEMAND.replace("A", "B", 1), FIRM_AND_SHORT, {"job.provider": "A"})
    with pytest.raises(InputError, match="your requirements rule out every quote of 'A'"):
        gpucost.calc("checkpoints", team)


@pytest.mark.parametrize(
    ("rows", "changes"),
    [
        ("A,T4,1,gpu-hour,0.3,,,\n", {"job.provider": "A"}),
        ("A,T4,1,gpu-hour,0.3,,,\n", {"job.gpu": "T4", "job.allowed_gpus": ["T4"]}),
        ("A,H100 SXM,1,gpu-hour,2,,,\n", {}),
        ("A,H100 SXM,8,gpu-hour,,,2,\n", {}),
        ("A,Z9000,8,gpu-hour,2,,,\n", {"job.gpu": "Z9000"}),
    ],
)
def test_the_example_job_stops_no_chapter_of_a_team_with_a_fleet(tmp_path, rows, changes):
    team = make_team(tmp_path, rows, FLEET, QUICK, changes)
    for chapter in ("job_cost", "spot", "project", "fabric", "precision", "checkpoints", "utilization", "inference"):
        assert "example" in " ".join(gpucost.calc(chapter, team).cautions), chapter


def test_the_default_count_gives_way_to_what_can_be_had(tmp_path):
    team = make_team(tmp_path, "A,H100 SXM,1,gpu-hour,2,,,\n", {"job.tokens": 1e8, "training.method": "lora"})
    best = gpucost.calc("job_cost", team)["best"]
    assert (best["provider"], best["instances"]) == ("A", 1)


@pytest.mark.parametrize("chapter", chapters())
def test_every_chapter_answers_for_a_model_too_large_for_the_default_count(tmp_path, chapter):
    assert gpucost.calc(chapter, make_team(tmp_path, ON_DEMAND, HUGE, QUICK)).answer


def test_the_default_count_rises_to_the_first_that_fits(tmp_path):
    """405 billion parameters of 16 bytes need 6,490 GB. That is more than 64 GPUs of 80 GB have, and less than 96."""
    team = make_team(tmp_path, ON_DEMAND, QUICK).replace(HUGE)
    assert "with 96 GPUs" in gpucost.calc("job_cost", team).answer
    assert gpucost.calc("decision", team.replace(FLEET))["demand_gpu"] == "H100 SXM"
    assert gpucost.compare(team.replace(FLEET), team.replace({"demand.baseline_gpus": 256})).to_dict()["difference"] > 0
    with pytest.raises(InputError, match="on 32 GPUs"):
        gpucost.calc("job_cost", team.replace({"job.gpus": 32}))

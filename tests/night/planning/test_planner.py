from dataclasses import replace
from statistics import fmean

from hypothesis import given, settings
from hypothesis import strategies as st

from bench.planner import KINDS, match
from tenet.night.planner import CandidateAgent, PastRound, TimeLeft, allocate

WIN, MISS = PastRound(0.02, 0.3), PastRound(0, 0.3)


def shares(*candidates, rounds=10, usd=1000):
    return {a.agent: a.rounds for a in allocate(candidates, rounds, usd)}


def test_new_agents_get_their_starting_shares():
    found = shares(
        CandidateAgent("a"), CandidateAgent("b", 2), CandidateAgent("c", 12, paid=False), rounds=19
    )
    assert found == {"a": 5, "b": 2, "c": 12}


def test_rounds_follow_the_keep_rate_the_gain_and_the_cost():
    good = CandidateAgent("good", trials=(WIN, MISS) * 4)
    for trials in [
        (WIN,) + (MISS,) * 7,
        (PastRound(0.002, 0.3), MISS) * 4,
        (PastRound(0.02, 60), PastRound(0, 60)) * 4,
    ]:
        for paid in (True, False):
            found = shares(CandidateAgent("poor", 5, paid, trials), replace(good, paid=paid))
            assert found["good"] >= 7 and sum(found.values()) == 10


def test_an_agent_that_was_passed_over_is_tried_again_in_time():
    steady, poor = (
        CandidateAgent("steady", trials=(WIN, MISS) * 10),
        CandidateAgent("poor", trials=(MISS,) * 9),
    )
    assert shares(steady, poor)["poor"] == 0
    assert shares(steady, replace(poor, idle_days=60))["poor"] > 0


def test_ten_rounds_without_a_gain_put_an_agent_to_sleep_until_there_is_news():
    flat = CandidateAgent("flat", trials=(WIN,) + (MISS,) * 10)
    assert flat.skipped and not replace(flat, trials=flat.trials[:-1]).skipped
    woken = replace(flat, news="its files changed")
    [_, second] = allocate(
        [CandidateAgent("a", trials=(WIN,) * 9), replace(woken, owed=woken.first_rounds)], 10, 15
    )
    assert second.rounds == 2 and second.reason.startswith("woken, as its files changed")


def test_command_coders_go_on_when_the_money_is_gone():
    paid, free = sorted(
        allocate([CandidateAgent("a"), CandidateAgent("b", paid=False)], 4, 0),
        key=lambda a: a.agent,
    )
    assert (paid.rounds, paid.unaffordable, free.rounds, free.expected_usd) == (0, True, 4, 0)


def taking(name, *seconds, **more):
    return CandidateAgent(name, trials=tuple(replace(WIN, seconds=s) for s in seconds), **more)


def within(seconds, workers, *candidates):
    return {a.agent: a for a in allocate(candidates, 10, 100, time=TimeLeft(seconds, workers))}


def test_rounds_that_the_deadline_would_cut_off_go_to_quicker_agents():
    found = within(3600, 2, taking("slow", 1000, measure_seconds=700), taking("quick", 9, 9, 9000))
    assert (found["slow"].rounds, found["quick"].rounds) == (2, 8)
    assert "no more rounds of about 17 min" in found["slow"].reason
    begun = taking("slow", 1000, measure_seconds=700, started=True)
    assert within(3600, 2, begun)["slow"].rounds == 3


def test_agents_share_the_time_of_the_workers():
    agents = [taking(name, 1000) for name in "abc"]
    totals = [sum(a.rounds for a in within(3000, n, *agents).values()) for n in (1, 2, 3)]
    assert totals == [3, 6, 9]


def test_only_the_first_round_of_a_night_may_be_a_gamble():
    new = CandidateAgent("a", measure_seconds=1000, started=True)
    assert within(600, 1, new)["a"].rounds == 1
    assert (
        within(400, 1, new)["a"].too_slow and within(600, 1, replace(new, played=1))["a"].too_slow
    )


trials = st.lists(st.builds(PastRound, st.floats(0, 1), st.floats(0, 5)), max_size=12).map(tuple)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.lists(st.tuples(st.integers(1, 1000), trials), min_size=1, max_size=5), st.integers(0, 50)
)
def test_every_round_is_given_out_once(agents, rounds):
    candidates = [
        CandidateAgent(str(n), share, True, past) for n, (share, past) in enumerate(agents)
    ]
    assert sum(shares(*candidates, rounds=rounds, usd=1e6).values()) == rounds


def test_it_beats_taking_turns_in_simulated_worlds():
    found = [match(KINDS[0], 12, seed) for seed in range(2000, 2008)]
    assert (
        fmean(m.ours / m.tenet for m in found) > 1.5
        and fmean(m.ours / m.oracle for m in found) > 0.7
    )

import random

from bench.head import World
from tenet.config.models import Policy
from tenet.night.learning.head import LinearModel, PolicyHead, train
from tenet.night.learning.tuples import AgentState, Idea


def played(world, count=400):
    states = [AgentState(agent=f"agent-{at % 3}") for at in range(count)]
    return [world.play(at, state, world.idea()) for at, state in enumerate(states)]


def test_a_head_is_adopted_where_ideas_differ_and_survives_json():
    world = World.made(1, 2.0)
    training = train(played(world))
    head, state = (
        PolicyHead.model_validate_json(training.head.model_dump_json()),
        AgentState(agent="agent-0"),
    )
    ideas = sorted((world.idea() for _ in range(200)), key=lambda idea: head.chance(state, idea))
    low, high = (
        sum(world.chance(state, idea) for idea in part) for part in (ideas[:50], ideas[-50:])
    )
    assert training.adopted and head == training.head and high > 3 * low


def test_knowing_only_which_agent_is_better_is_not_enough():
    for seed in range(5):
        world = World.made(seed, 0)
        world.effects |= {"agent-0": 2, "agent-1": -2}
        assert train(played(world)).head is None


def test_a_head_must_hold_on_later_tuples_and_one_that_stops_holding_is_dropped():
    world = World.made(1, 2.0)
    tuples = played(world)
    turned = tuples[:280] + [t.model_copy(update={"kept": not t.kept}) for t in tuples[280:]]
    assert train(turned[::-1], train(tuples).head).head is None


def test_exploration_decays_to_its_floor():
    head = PolicyHead(keep=LinearModel(bias=0, weights={"best": 3}), gain=LinearModel(bias=-3))
    ideas, luck = [Idea(description="other"), Idea(description="best")], random.Random(0)
    policy = Policy(exploration_rate=0.8, decay_per_round=0.1, min_exploration=0.2)
    for rounds, rate in ((0, 0.8), (4, 0.4), (50, 0.2)):
        picks = [head.choose(AgentState(played=rounds), ideas, policy, luck) for _ in range(1000)]
        assert abs(picks.count(ideas[0]) / 1000 - rate / 2) < 0.04

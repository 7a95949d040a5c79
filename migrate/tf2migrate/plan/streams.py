"""Once a seed is set, all tf.functions draw the same numbers. TF1's ops each had a stream."""

from tf2migrate.analysis.graph import Trait, ancestors
from tf2migrate.plan.kinds import Kinds, fetched
from tf2migrate.plan.plan import Plan, Style


def part_random_streams(plan: Plan, kinds: Kinds) -> None:
    draws = {
        block: [n for n in block.nodes if n.has(Trait.RANDOM) and n in kinds.per_step]
        for block in plan.blocks
    }
    users = {block: plan.steps_calling(block) for block, nodes in draws.items() if nodes}
    needs = (
        [ancestors(n for run in site.runs for n in fetched(run)) for site in plan.sites]
        if users
        else []
    )
    is_open = plan.style is not Style.PARAMETERS  # Other feeds or fetches make other traces.
    are_several = is_open or len({step for steps in users.values() for step in steps}) > 1
    for block, steps in users.items():
        is_seeded = any(node.call and node.call["seed"] for node in draws[block])
        if kinds.trace.facts.sets_seed and are_several:
            block.reseeding = "support.use_own_random_stream()"
        elif (
            is_seeded and (len(steps) or sum(not row.isdisjoint(draws[block]) for row in needs)) > 1
        ):
            block.reseeding = "support.use_own_random_stream(has_op_seeds=True)"

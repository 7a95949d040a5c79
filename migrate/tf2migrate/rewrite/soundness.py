"""Checks that a step does what its run did and no more, and splits code until it does."""

from __future__ import annotations

import ast
from itertools import combinations

from tf2migrate.analysis.graph import (
    Node,
    Role,
    Trait,
    ancestors,
    differentiable_ancestors,
    in_order,
    nodes_in,
)
from tf2migrate.analysis.trace import conflict
from tf2migrate.analysis.values import either, options
from tf2migrate.rewrite.alternatives import skipped_effects, unsure_effects
from tf2migrate.rewrite.hoisting import display_items, keep_in_setup
from tf2migrate.rewrite.model import Hoist
from tf2migrate.rewrite.opened_branches import check_no_branch_is_optional
from tf2migrate.rewrite.sources import (
    Demand,
    Result,
    guards_of,
    is_any_turn,
    is_fed_and_computed,
    leaves,
)
from tf2migrate.rewrite.turns import run_on_demand
from tf2migrate.rewrite.units import Work
from tf2migrate.rewrite.wiring import Wiring

_GRADIENT_IGNORES_RESULT = tuple(
    """Add Sub Mult MatMult USub piece .add .subtract .multiply .matmul .xw_plus_b .bias_add .square
    .identity .reshape .concat .conv2d .embedding_lookup .gather .reduce_sum .reduce_mean""".split()
)


def trained_through(fetched: list[Node], fed: set[Node]) -> set[Node]:
    """The fed tensors that a gradient passes on its way to a variable, as it did in TF1."""
    found = set()
    for gradient in (n for n in ancestors(fetched, fed.__contains__) if n.has(Trait.GRADIENT)):
        sources = gradient.info["sources"]
        any_variable = any(source.has(Trait.VARYING) for source in sources)
        for cut in (fed & differentiable_ancestors(gradient.info["targets"])).difference(sources):
            behind = differentiable_ancestors([cut]) if not cut.has(Trait.NO_GRADIENT) else ()
            if any(
                node in sources
                or node.has(Trait.VARYING)
                or (any_variable and node.role is Role.VARIABLE)
                for node in behind
            ):
                found.add(cut)
    return found


def _changes(demand: Demand, variable: Node) -> bool:
    """Whether a run may assign or train a variable."""
    for effect in (node for node in demand.nodes if node.has(Trait.EFFECT)):
        if effect.info.get("trains"):
            step = effect.call["global_step"] if effect.call else None
            if not variable.has(Trait.UNTRAINABLE) or variable in nodes_in(step):
                return True
        elif not effect.inputs or effect.inputs[0] is variable or effect.has(Trait.VARYING):
            return True
    return False


def _gives(result: Result, node: Node, time: int) -> bool:
    """Whether a result is a tensor as computed, or a container that it was put in."""
    write = result.cell.at(result.work.action.end)
    is_held = write is not None and not result.suffix and node in nodes_in(write.value, time)
    return is_held or node in result.work.nodes


class Soundness:
    def __init__(self, wiring: Wiring) -> None:
        self.wiring, self.division, self.model = wiring, wiring.division, wiring.model

    def check(self, demand: Demand, fed: set[Node], asked_by: dict[Work, Work]) -> None:
        for work in demand.works:
            self._check_work(demand, work, fed, asked_by)
        if self.model.choices.through_input:
            # One placeholder may stand for those of many turns, of which a run feeds only some.
            made = [(n.expression, n.site.action.parent) for n in demand.nodes & self.model.inputs]
            demand.has_idle_inputs |= len(set(made)) < len(made) or is_any_turn(
                either(demand.nodes & self.model.inputs)
            )
        # What is fed on some runs only is computed on all, even where its own inputs are not fed.
        behind = ancestors(demand.perhaps_fed & demand.nodes) & self.model.inputs
        demand.has_idle_inputs |= not behind <= fed
        self._check_cuts(demand, fed)
        self._check_alternatives(demand)
        check_no_branch_is_optional(self.division, demand)

    def _check_alternatives(self, demand: Demand) -> None:
        run, model = demand.run, self.model
        branches = {(work.frame, work.action.guards): work for work in demand.works}
        for (frame, guards), (other, rival) in combinations(branches, 2):
            if frame is other and conflict(guards, rival):
                raise branches[other, rival].action.refuse(
                    f"The run on line {run.site.span.line} needs what either branch builds, and "
                    "both also make placeholders or optimizers. Make those before the `if`.",
                    "sessions",
                )
        if any(map(model.is_on_demand, demand.nodes)):
            model.replan(model.choices.chosen_at_run_time, run.site.node)
        self._check_all_on_demand(in_order(demand.nodes))
        for node in skipped_effects(nodes_in(demand.fetches, run.site.time), demand.nodes):
            raise node.site.refuse(
                f"The run on line {run.site.span.line} needs only a gradient of what depends on "
                "this update, so TF1 may have skipped it. Fetch the update too, or drop it.",
                "sessions",
            )
        for node in unsure_effects(model.trace, demand):
            if (work := self.division.work_of(node.site.action)) and not model.is_on_demand(node):
                self.split(work, node)
                model.replan(model.choices.chosen_at_run_time, run.site.node)
                run_on_demand(model, node)
                raise node.site.refuse(
                    f"Whether the run on line {run.site.span.line} fetches this update is decided "
                    "after it is built, and TF2 would always run it. Build only the updates that "
                    "are wanted.",
                    "sessions",
                )

    def _check_all_on_demand(self, together: list[Node]) -> None:
        """Of updates that are built or fetched together, all run on demand or none."""
        effects = [node for node in together if node.has(Trait.EFFECT)]
        for node in effects if any(map(self.model.is_on_demand, effects)) else ():
            if not self.model.is_on_demand(node):
                run_on_demand(self.model, node)
                raise node.site.refuse(
                    "This update is built together with others that run apart, and other code "
                    "depends on it. Move it out of the loop or expression that they share.",
                    "sessions",
                )

    def _check_work(
        self, demand: Demand, work: Work, fed: set[Node], asked_by: dict[Work, Work]
    ) -> None:
        """A step runs all of a work, so none of it may lack an input or act unasked."""
        self._check_all_on_demand(work.nodes)
        self._check_ends(work)
        for node in work.nodes:
            if conflict(guards_of(node), demand.guards) or node in fed:
                continue
            starved = [n for n in node.inputs if n in self.model.inputs and n not in fed]
            starved = [n for n in starved if n.role is Role.PLACEHOLDER and "default" not in n.info]
            unasked = node.has(Trait.EFFECT) and node not in demand.nodes
            if self.model.is_on_demand(node) and (unasked or not starved):
                continue
            if not (starved or unasked) or any(
                self.model.is_gone(s.node) for s in node.site.callers()
            ):
                continue
            # A candidate that is a whole list needs more than any one run of it.
            fetched = nodes_in(demand.run.fetches, demand.run.site.time)
            is_idle = not unasked and not (node in demand.nodes and node in ancestors(fetched))
            is_idle = is_idle and not any(given.has(Trait.STRUCTURED) for given in starved)
            choices = self.model.choices
            choices.has_split |= is_idle or unasked
            if unasked and choices.keep_whole:
                run_on_demand(self.model, node)
            if node not in demand.nodes and not (is_idle and choices.keep_whole):
                self.split(work, node)
                asker = work
                while asker in asked_by:
                    given, asker = asker, asked_by[asker]
                    for intake in self.wiring.flows[asker].intakes:
                        if intake.producer is given and self._is_idle(given, demand):
                            keep_in_setup(self.division, asker, intake.node)
                    for other in asker.nodes:
                        if other not in demand.nodes and self.model.computes(other):
                            self.split(asker, other)
            if unasked:
                run_on_demand(self.model, node)
            elif is_idle:
                self.model.need_input()
                demand.has_idle_inputs = True
                continue
            line = demand.run.site.span.line
            if starved and node in demand.nodes:
                raise demand.run.site.refuse(
                    f"This run needs the placeholder from line {starved[0].site.span.line}, which "
                    "is not among the keys that its `feed_dict` visibly has. Add it to the dict "
                    "by name.",
                    "placeholders",
                )
            raise node.site.refuse(
                f"The run on line {line} needs code that is built together with this, but must not "
                "run this part. Move it out of the loop or expression that they share.",
                "sessions",
            )

    def _check_ends(self, work: Work) -> None:
        for raising, block in self.model.trace.facts.caught_errors:
            is_own = self.division.work_of(raising) is work
            is_sure = is_own and raising.guards == work.action.guards
            if is_sure and block in list(self.model.ancestry(work.unit.statement))[1:]:
                raise raising.refuse(
                    "Building the graph always ends in this error, and TF2 would lose the "
                    "tensors that were built before it. Catch it in the function that raises it."
                )

    def _is_idle(self, work: Work, demand: Demand) -> bool:
        return not any(self.model.computes(node) and node in demand.nodes for node in work.nodes)

    def split(self, work: Work, node: Node) -> None:
        """Start again with `node` apart from the rest of `work`, if there is a way."""
        model, statement = self.model, work.unit.statement
        if isinstance(statement, ast.For | ast.While):
            return
        if isinstance(statement, ast.If | ast.With | ast.Try):
            model.replan(model.choices.opened, statement)
        if len(items := display_items(self.division, statement)) > 1:
            raise Hoist(dict.fromkeys(items, model.editor(work.frame)))
        called = [site.frame for site in node.site.callers() if site.time > work.time]
        called = [frame for frame in called if frame.caller and frame.caller.time > work.time]
        is_branch = bool(called) and called[-1].node in model.trace.facts.branch_functions
        if called and not isinstance(called[-1].node, ast.Lambda) and not is_branch:
            model.replan(model.choices.hosts, called[-1].node)

    def _check_cuts(self, demand: Demand, fed: set[Node]) -> None:
        """A fed inner tensor must reach all its users as a parameter."""
        cuts = {node for node in fed & demand.nodes if node in self.model.per_step}
        for entry in demand.feeds:
            for variable in (n for n in nodes_in(entry.key) if n.role is Role.VARIABLE):
                is_plain = all(getattr(o, "role", 0) is Role.VARIABLE for o in options(entry.key))
                if not is_plain or None in entry.spelt or _changes(demand, variable):
                    raise demand.run.site.refuse(
                        f"This feeds the variable from line {variable.site.span.line}, and may "
                        "also change it. Read it through a placeholder with a default.",
                        "placeholders",
                    )
        for cut in in_order(demand.perhaps_fed):
            if cut in demand.trained_through or any(n.has(Trait.EFFECT) for n in ancestors([cut])):
                raise demand.run.site.refuse(
                    f"The tensor from line {cut.site.span.line} is fed on some runs only, and "
                    "updates or gradients depend on that. Write a run for each case.",
                    "placeholders",
                )
        for cut in in_order(cuts):
            for user in in_order(node for node in demand.nodes - fed if cut in node.inputs):
                work = self.division.work_of(user.site.action)
                if work and not self._receives(demand, work, cut):
                    self.split(work, cut if cut in work.nodes else user)
                    raise cut.site.refuse(
                        f"This tensor is fed on line {demand.run.site.span.line}, but is built in "
                        "one statement or call with the tensors that use it. Keep it in a name "
                        "of its own, and pass that.",
                        "placeholders",
                    )
        for cut in in_order(demand.trained_through):
            if not cut.symbol.endswith(_GRADIENT_IGNORES_RESULT):
                raise demand.run.site.refuse(
                    f"This trains while feeding the tensor from line {cut.site.span.line}. TF1 "
                    "used the fed value in the gradient of that very op. Feed a `tf.identity` of "
                    "it, or use a placeholder there.",
                    "placeholders",
                )

    def _receives(self, demand: Demand, work: Work, cut: Node) -> bool:
        intakes = self.wiring.flows[work].intakes
        holding = [demand.sources[i] for i in intakes if cut in nodes_in(i.value, work.time)]
        if cut in demand.trained_through | demand.perhaps_fed:
            return bool(holding) and all(map(is_fed_and_computed, holding))
        return bool(holding) and all(
            not (isinstance(leaf, Result) and _gives(leaf, cut, work.time))
            for source in holding
            for leaf in leaves(source)
        )

"""What the interpreter, the rules and the planner tell one another about a program."""

from __future__ import annotations

import ast
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tf2migrate.analysis.call import Call
    from tf2migrate.analysis.graph import Node
    from tf2migrate.analysis.trace import Action, Read, Refusal, Site
    from tf2migrate.analysis.values import Class, Container, Function, Instance, Scope, Value


@dataclass
class Facts:
    """Lists are in order of time. What only a few rules need is in `Trace.state`."""

    # From the interpreter.
    classes: list[Class] = field(default_factory=list)
    instances: list[Instance] = field(default_factory=list)
    entered: list[tuple[Site, Value]] = field(default_factory=list)  # By a `with`.
    # Methods that are taken without being called, each with its object.
    methods_kept: list[tuple[Site, Value]] = field(default_factory=list)
    container_methods_kept: list[tuple[Site, Container]] = field(default_factory=list)
    # Attributes with no definition in sight, and those that an object lacked when it was asked.
    missing_attributes: list[tuple[Site, Instance, str]] = field(default_factory=list)
    absent_attributes: list[tuple[Site, Instance | Function | Scope, str]] = field(
        default_factory=list
    )
    removals: list[tuple[Container, Site]] = field(default_factory=list)  # Of a list's items.
    using_up: list[Site] = field(default_factory=list)  # Items are taken from an iterator.
    loops_over_outside_objects: list[Site] = field(default_factory=list)
    # Generators whose bodies build graph, each with what it reads.
    building_generators: list[tuple[Value, list[Read]]] = field(default_factory=list)
    # A `raise`, and the `try` that may catch it.
    caught_errors: list[tuple[Action, ast.Try | ast.TryStar]] = field(default_factory=list)
    name_errors: set[ast.stmt] = field(default_factory=set)  # They can only raise one.
    sets_code_by_name: bool = False  # A computed attribute gets something other than data.
    dynamic_code: list[Site] = field(default_factory=list)  # Calls of `eval` and `exec`.
    computed_symbols: list[tuple[Site, str]] = field(default_factory=list)  # Got by `getattr`.
    untracked_calls: list[tuple[Site, str]] = field(default_factory=list)  # Of unknown objects.
    speculative_calls: list[Site] = field(default_factory=list)  # Of what no entry calls.
    unpicked: list[Function] = field(default_factory=list)  # Beside what a setting has looked up.
    hands_out_objects: bool = False  # Outside code gets a saver, a cell or the like.
    # For a call or a subscript, the fetches that its value comes from.
    fetched_at: dict[ast.AST, set[Value]] = field(default_factory=dict)
    numpy_sums: list[Site] = field(default_factory=list)
    tested_variables: list[Site] = field(default_factory=list)  # As in `if variable:`.
    augmented_variables: list[Action] = field(default_factory=list)  # As in `variable += 1`.
    draws_in_branches: list[Node] = field(default_factory=list)  # Random ops inside a `cond`.

    # From the rules.
    uses_store: bool = False  # The output keeps its variables in the support file's store.
    saves: bool = False  # The program writes or reads checkpoints.
    reinitializes: bool = False  # It gives variables their first values again.
    lists_optimizer_state: bool = False  # It can see slots and counters among its variables.
    has_constraints: bool = False  # Some variable is constrained after each update.
    writes_summaries: bool = False
    sets_seed: bool = False  # The graph's seed, not that of one op.
    restores: list[tuple[Site, object]] = field(default_factory=list)  # Each with its graph.
    collected: list[tuple[object, Node]] = field(default_factory=list)  # Each under its key.
    axes: dict[Value | None, tuple[Node, Any]] = field(default_factory=dict)  # By their sizes.
    in_keras_training: bool = False  # Just now, in a layer that was told that it trains.
    steps_by_rule: list[Site] = field(default_factory=list)  # Where a support part runs steps.
    runs_saved_graph: bool = False  # A support part runs a model that is in a file.
    exported: list[Node] = field(default_factory=list)  # A support part traces these from names.
    removed_statements: list[Action] = field(default_factory=list)
    branch_functions: list[ast.AST | None] = field(default_factory=list)  # Of a `cond` or a loop.
    called_back: list[tuple[int, int]] = field(default_factory=list)  # From when until when.

    # Between the engine and the rules that first rewrite calls as plainer TF1.
    to_simplify: list[Call] = field(default_factory=list)
    final_refusals: list[Refusal] = field(default_factory=list)  # No simplifying lifts these.
    is_simplified: bool = False  # The source has changed, and must be analysed again.

    # From the engine and the planner, for the spellings that rules decide late.
    fast: bool = False  # The user has asked for speed.
    through_input: bool = False  # Placeholders become `Input`s rather than parameters.
    by_names: bool = False  # Setup holds names for tensors, and runs are calls of `run_step`.
    per_step: set[Node] = field(default_factory=set)  # The nodes that each step computes anew.

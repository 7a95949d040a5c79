"""Checks a plan before any text is written. A failure is a refusal that names the line."""

from __future__ import annotations

from collections.abc import Iterator

from tf2migrate.analysis.graph import (
    Node,
    Role,
    Trait,
    ancestors,
    differentiable_ancestors,
    in_order,
    nodes_in,
)
from tf2migrate.analysis.trace import Refusal, Run
from tf2migrate.plan.kinds import Kinds, feed_keys, fetched, has_text
from tf2migrate.plan.plan import Block, Execution, Fed, Plan, Result, Step, Style, leaves

# Their gradient is computed from their own result.
_USING_RESULT = "elu exp relu relu6 rsqrt selu sigmoid softmax log_softmax sqrt tanh".split()
_NEEDS_NO_VALUES = ("Add", "Sub", "add_n", "identity", "with_dependencies", "reduce_sum")


def validate(plan: Plan, kinds: Kinds) -> None:
    block_of = {n: block for block in plan.blocks for run in block.executions for n in run.nodes}
    _check_ops_have_blocks(kinds, block_of)
    _check_variables_start(plan, kinds, block_of)
    _check_tensor_attributes(kinds, block_of)
    for block in plan.blocks:
        _check_first_trace(block, block_of, kinds)
        for run in block.executions:
            _check_needs_are_seen(block, run, kinds)
    for step in plan.steps:
        _check_step(step, plan.style)
    for run_site in plan.sites:
        for fetch in run_site.runs:
            _check_fetches(fetch)
            _check_fed_variables(fetch)
            _pass_gradients(fetch, kinds, block_of)


def _check_ops_have_blocks(kinds: Kinds, block_of: dict[Node, Block]) -> None:
    for node in kinds.trace.nodes:
        if node in kinds.per_step and node not in kinds.picks and node not in block_of:
            if not kinds.index.is_dropped(node.site):
                raise node.site.refuse(
                    "This builds a tensor in a place that cannot become a function. Give it a "
                    "statement of its own."
                )


def _check_variables_start(plan: Plan, kinds: Kinds, block_of: dict[Node, Block]) -> None:
    """Setup can run a step for an initial value, but step code cannot."""
    for variable in kinds.trace.nodes:
        if any(node in kinds.per_step or node in kinds.inputs for node in variable.initial):
            call = variable.call
            given = call and (call.source_of("initial_value") or call.source_of("initializer"))
            is_fed = any(node in kinds.inputs for node in ancestors(variable.initial))
            if variable in block_of or is_fed or not given or plan.style is not Style.NAMES:
                raise variable.site.refuse(
                    "This variable starts from a tensor that runs also compute or feed. Give it "
                    "an initial value of its own.",
                    "variables",
                )
            plan.computed_in_setup.add(given)


def _check_tensor_attributes(kinds: Kinds, block_of: dict[Node, Block]) -> None:
    """An attribute that setup gives to a name does not reach the tensor of a step."""
    executions = {run for block in block_of.values() for run in block.executions}
    cells = (cell for node in kinds.per_step | kinds.inputs for cell in node.attributes.values())
    for write in (write for cell in cells for _, write in cell.history):
        reads = kinds.index.readers[write]
        is_in_step = any(read in run.reads for run in executions for read in reads)
        if is_in_step and not any(write in run.writes for run in executions):
            raise write.action.refuse(
                f"Code that builds tensors reads `{write.cell.name}`, and each run has a new "
                "tensor here. Keep the value in a name of its own."
            )


def _check_first_trace(block: Block, block_of: dict[Node, Block], kinds: Kinds) -> None:
    """Each name is set before a first trace reads it."""
    for run in block.executions if block.is_built else ():
        for slot, read in run.given.items():
            is_used = not all(map(kinds.index.is_gone, slot.places))
            for node in kinds.computed(read.value, read.site.time) if is_used else ():
                if node in block_of and not block_of[node].is_built:
                    raise read.site.refuse(f"`{slot.key}` would be read before it is set.")


def _check_needs_are_seen(block: Block, run: Execution, kinds: Kinds) -> None:
    """A step finds the blocks that it needs by the names that first traces have read."""
    seen = {node for value, time in run.received() for node in nodes_in(value, time)}
    own = set(run.nodes)
    for node in run.nodes if not run.is_nested else ():
        if node.has(Trait.STEP_COLLECTION) or node.trains or node not in kinds.per_step:
            continue
        for need in node.inputs:
            is_named = need in kinds.per_step or need in kinds.inputs
            is_lifted = block.lifted and need.site.time < run.end
            if is_named and need not in own and need not in seen and not is_lifted:
                if not kinds.index.is_dropped(node.site):
                    if not _comes_from_scope(need, node, kinds):
                        raise node.site.refuse(
                            f"The tensor from line {need.site.span.line} gets here in a way that "
                            "cannot be rewritten. Pass it as an argument.",
                        )


def _comes_from_scope(need: Node, user: Node, kinds: Kinds) -> bool:
    """An `arg_scope` hands its defaults to the layers inside it."""
    scopes = (call for call in kinds.trace.calls if call.name.endswith("arg_scope"))
    return any(need in nodes_in(given.value) for call in scopes for given in call.arguments)


def _check_step(step: Step, style: Style) -> None:
    """Each block runs once and after those that it reads, and each input that it needs is fed."""
    specs = set(step.parameters)
    for number, call in enumerate(step.calls):
        span = call.block.source.span(call.block.parts[0])
        if any((c.block, c.owner) == (call.block, call.owner) for c in step.calls[:number]):
            raise Refusal(span, "One run would do this twice.")
        for source in (
            leaf for _, given in (*call.arguments, *call.extras) for leaf in leaves(given)
        ):
            if isinstance(source, Result) and source.call >= number:
                raise Refusal(span, "A run would do this before what it needs.")
            if isinstance(source, Fed) and style is Style.PARAMETERS and source.path not in specs:
                raise Refusal(span, f"This needs `{source.path}`, which a run does not feed.")


def _check_fetches(run: Run) -> None:
    if has_text(run.fetches, run.site.time):
        raise run.site.refuse(
            "This fetches a tensor by a name that is not written at the run. Pass the tensor.",
            "sessions",
        )
    for node in _effects_behind_gradients(fetched(run)):
        raise node.site.refuse(
            f"The run on line {run.site.span.line} needs only a gradient of what depends on this "
            "update, so TF1 may have skipped it. Fetch the update too, or drop it.",
            "sessions",
        )


def _effects_behind_gradients(wanted: list[Node]) -> list[Node]:
    """A tape computes its whole target, but TF1 computed only what the backward pass reads."""
    needed = ancestors(wanted)
    forward = ancestors(wanted, stop=lambda node: node.has(Trait.GRADIENT))
    behind = [node for node in needed - forward if node.has(Trait.EFFECT)]
    if not behind:
        return []
    gradients = [node for node in needed if node.has(Trait.GRADIENT)]
    sources = {source for node in gradients for source in node.sources}
    live: set[Node] = set()
    for node in in_order(differentiable_ancestors(t for n in gradients for t in n.targets)):
        is_source = node in sources or node.role is Role.VARIABLE or node.has(Trait.VARYING)
        if not node.has(Trait.NO_GRADIENT) and (is_source or not live.isdisjoint(node.inputs)):
            live.add(node)
    read = ancestors(node for node in live if not node.symbol.endswith(_NEEDS_NO_VALUES))
    read |= ancestors(op for node in gradients for op in node.control)
    return in_order(node for node in behind if node not in read)


def _check_fed_variables(run: Run) -> None:
    keys = [key for key in feed_keys(run) if key.role is Role.VARIABLE]
    effects = [node for node in ancestors(fetched(run)) if node.has(Trait.EFFECT)] if keys else []
    for variable in (key for key in keys if any(_may_change(effect, key) for effect in effects)):
        raise run.site.refuse(
            f"This feeds the variable from line {variable.site.span.line}, and may also change "
            "it. Read it through a placeholder with a default.",
            "placeholders",
        )


def _may_change(effect: Node, variable: Node) -> bool:
    if effect.trains:
        step = effect.call["global_step"] if effect.call else None
        return not variable.has(Trait.UNTRAINABLE) or variable in nodes_in(step)
    return not effect.inputs or effect.inputs[0] is variable or effect.has(Trait.VARYING)


def fed_but_trained(run: Run, kinds: Kinds) -> Iterator[tuple[Node, Node]]:
    """The fed tensors that a gradient goes on through, as in TF1, each with that gradient."""
    fed = kinds.fed.intersection(feed_keys(run))
    needed = ancestors(fetched(run), stop=fed.__contains__) if fed else ()
    for gradient in (node for node in needed if node.has(Trait.GRADIENT)):
        sources = set(gradient.sources)
        is_any = any(source.has(Trait.VARYING) for source in sources)
        of_variables = any(source.role is Role.VARIABLE for source in sources)
        for node in in_order(fed & differentiable_ancestors(gradient.targets) - sources):
            behind = differentiable_ancestors([node])
            weights = any(n.role is Role.VARIABLE or n.has(Trait.VARYING) for n in behind)
            has_layers = any(n.role is Role.TENSOR and n.has(Trait.VARYING) for n in behind)
            if behind & sources or (is_any and weights) or (of_variables and has_layers):
                yield node, gradient


def _pass_gradients(run: Run, kinds: Kinds, block_of: dict[Node, Block]) -> None:
    for node, gradient in fed_but_trained(run, kinds):
        executions = block_of[node].executions if node in block_of else ()
        slots = [slot for e in executions for slot, write in e.left.items() if write.value is node]
        is_taped = gradient.call and gradient.call.tape
        uses_result = node.symbol.rpartition(".")[2] in _USING_RESULT or node.has(Trait.VARYING)
        if not slots or not is_taped or uses_result:
            raise run.site.refuse(
                f"This trains while it feeds the tensor from line {node.site.span.line}, which "
                "has variables behind it. Feed a `tf.identity` of it.",
                "gradients",
            )
        slots[0].passes_gradient = True

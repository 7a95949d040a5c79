"""Variables, and the store that keeps their TF1 names where the program relies on them."""

import ast
from collections import Counter, defaultdict

from tf2migrate.rule import (
    NONE,
    Call,
    Const,
    Example,
    Frame,
    Handle,
    Node,
    Place,
    Program,
    Role,
    Rule,
    Trace,
    Trait,
    Unknown,
    Value,
    ancestors,
    is_path,
    nodes_in,
)
from tf2migrate_rules.convert.graph.tensor_names import drop_name_of_feed_key
from tf2migrate_rules.convert.saved.imported import saved_collection
from tf2migrate_rules.convert.variables.store_use import lists_slots, some_variable, uses_store

rule = Rule(
    "variables",
    "Variables are made once, in setup, and keep their TF1 names and order.",
    """
    `tf.Variable` stays as it is, unless the program shares, lists, saves or resets variables:
    then all of them go through the support file's `store`. In a script that does none of these, a
    `tf.get_variable` with a plain name and shape becomes a `tf.Variable` too. A variable made
    inside code that each step runs again is wrapped in `once`.
    """,
    examples=[
        Example(
            """
            import tensorflow as tf

            w = tf.Variable([1.0, 2.0], name="w")
            with tf.Session() as sess:
                sess.run(tf.global_variables_initializer())
                for variable in tf.trainable_variables():
                    print(variable.name, sess.run(variable))
            """,
            """
            import tensorflow as tf
            from tf2_support import store

            w = store.variable([1.0, 2.0], name="w")
            for variable in store.trainable_variables():
                print(variable.name, variable.numpy())
            """,
        )
    ],
)
rule.alias({"tf2.Variable": "tf.Variable"})


@rule.check
def keep_methods_for_outside_code(program: Program) -> None:
    """The support file otherwise has only the methods that the program's own files mention."""
    for editor in program.editors.values() if program.trace.facts.hands_out_objects else ():
        editor.support_paths.add("*")


def _constrain(call: Call, function: Value, variable: Node) -> None:
    """The optimizer calls a constraint by itself, so it may only use the variable and constants."""
    needs = ancestors(nodes_in(call.invoke(function, variable))) if function != NONE else ()
    if any(node.role is Role.PLACEHOLDER for node in needs):
        raise call.refuse("This constraint uses a placeholder. Apply it as an assign instead.")


def _start_from_feed(call: Call, node: Node, parameter: str) -> None:
    """The variable is zero until the run of the initializer, which has the feed."""
    source, (placeholder,) = call.source_of(parameter), node.initial
    if not source or not is_path(source) or placeholder.has(Trait.STRUCTURED):
        return
    node.initial, node.starts_from_feed = (), True
    placeholder.needs_input = True
    text = ast.unparse(source)
    call.change(parameter, f"tf.zeros({{}}.shape, {text}.dtype)")
    call.wrap(f"support.started_by({text}, {{}})")

    def check() -> None:
        copied = any(node in ancestors(other.initial) for other in call.trace.nodes)
        averaged = any("MovingAverage" in other.name for other in call.trace.calls)
        if copied or (averaged and not node.has(Trait.UNTRAINABLE)):
            raise call.refuse(
                "This variable starts from a placeholder, and another one may start from it. "
                "Assign both after they are made."
            )

    call.later(check)


def _variable(call: Call, start: str) -> Node:
    trainable = call.constant("trainable", True) is True
    node = call.node(Role.VARIABLE, Trait.NONE if trainable else Trait.UNTRAINABLE, inputs=())
    node.initial = tuple(call.consume(call[start]))
    if isinstance(given := call[start], Node) and given.role is Role.PLACEHOLDER:
        _start_from_feed(call, node, start)
    if constraint := call["constraint"]:
        call.trace.facts.has_constraints = True
        call.each(constraint, lambda function: _constrain(call, function, node))
    call.belongs_to_setup = True
    name = call.constant("name")
    call.suggested_name = name if isinstance(name, str) and name.isidentifier() else "variable"
    return node


@rule.call(
    "tf.Variable",
    reference="tf.Variable",
    parameters="initial_value, trainable, collections, validate_shape, caching_device, name, "
    "variable_def, dtype, expected_shape, import_scope, constraint, use_resource, shape",
)
def variable(call: Call) -> Value:
    node = _variable(call, "initial_value")
    call.does_setup = True
    if not call.builds_graph:
        return node
    sizes = call.items(shape).every() if (shape := call["shape"]) else ()
    is_fixed = all(isinstance(size, Const) and size != NONE for size in sizes)
    if call["variable_def"] or not is_fixed or call.constant("validate_shape", True) is not True:
        raise call.refuse(
            "This variable can change its shape. Give it its largest shape, and assign to a "
            "slice of it."
        )
    if call["collections"]:
        call.trace.facts.uses_store = True
    call.drop("validate_shape", "caching_device", "expected_shape", "import_scope", "use_resource")
    call.drop("shape")
    call.name_arguments_from("collections")

    def spell() -> None:
        if call.trace.facts.uses_store:
            call.rename("support.store.variable")
        _redraw(call, node, "initial_value")

    call.later(spell)
    return node


def _redraw(call: Call, node: Node, parameter: str) -> None:
    """If variables are initialized again, a random initial value must be drawn again."""
    starts = ancestors(node.initial) if call.trace.facts.reinitializes else ()
    if not (draws := [start for start in starts if start.has(Trait.RANDOM)]):
        return
    source: ast.AST | None = call.source_of(parameter)
    named = _passed_draw(call, call[parameter]) if isinstance(source, ast.Name) else None
    source = named.site.node if named else source
    inside = set(ast.walk(source)) if source else set()
    own = all(any(site.node in inside for site in draw.site.callers()) for draw in draws)
    acts = not inside.isdisjoint(call.trace.cached(_acting))
    changing = {
        read.site.node if read.write.cell.place is Place.NAME else None
        for read in call.trace.reads_at(inside)
        if read.write.cell.writes_between(read.site.time, float("inf"))
    }
    frames = call.trace.cached(_frames_by_call)
    called = (frame for part in inside for frame in frames.get(part, ()))
    acts = acts or any(_reads_what_changes(call, frame) for frame in called)
    bound = {n.id for n in inside if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    names = sorted({n.id for n in changing if isinstance(n, ast.Name)} - bound)
    if not own or acts or not all(isinstance(node, ast.Name) for node in changing):
        raise call.refuse(
            "The program initializes its variables again, and this random initial value cannot be "
            "drawn again later. Write the draw inside the brackets, from values that do not change."
        )
    head = "lambda " + ", ".join(f"{name}={name}" for name in names) if names else "lambda"
    if named:
        named.wrap(head + ": {}")
    else:
        call.change(parameter, head + ": {}")


def _reads_what_changes(call: Call, frame: Frame) -> bool:
    """Whether a function reads a name from around it that has another value later."""
    return any(
        read.site.frame is frame
        and read.write.cell.owner is not frame.scope
        and read.write.cell.place is Place.NAME
        and read.write.cell.writes_between(frame.end, float("inf"))
        for read in call.trace.reads_at(ast.walk(frame.node))
    )


def _passed_draw(call: Call, start: Value | None) -> Call | None:
    """The call that made `start`, if names and arguments only ever hand that on to variables."""
    made = start.call if isinstance(start, Node) else None
    if not made or made.result is not start or not made.written:
        return None
    return None if made.site.node in call.trace.cached(_not_just_starts) else made


def _not_just_starts(trace: Trace) -> set[ast.AST]:
    """The expressions whose tensors do anything but start one variable each."""
    started = Counter(start for node in trace.nodes for start in node.initial)
    used = {given for node in trace.nodes for given in node.inputs}
    used.update(node for run in trace.runs for node in nodes_in(run.fetches))
    used.update(look.value for look in trace.inspections if isinstance(look.value, Node))
    return {node.expression for node in trace.nodes if node in used or started[node] != 1}


def _acting(trace: Trace) -> set[ast.AST]:
    return {outer.node for site in trace.side_effects for outer in site.callers()}


def _frames_by_call(trace: Trace) -> dict[ast.AST, list[Frame]]:
    found = defaultdict(list)
    for frame in trace.frames:
        if frame.caller:
            found[frame.caller.node].append(frame)
    return found


def _could_be_plain(call: Call) -> bool:
    """Whether it makes one new float32 variable, in a script's own lines."""
    if call.is_dry_run or not call.written or call.site.frame.function or call.site.action.repeated:
        return False
    names = {"name", "shape", "initializer"}
    if not call.bound.keys() <= names or len(call.bound) != len(call.arguments):
        return False
    name, shape, start = call["name"], call["shape"], call["initializer"]
    if not isinstance(name, Const) or not isinstance(call.source_of("shape"), ast.List | ast.Tuple):
        return False
    earlier = (c for c in call.trace.calls if c is not call and c.name == call.name)
    if not shape or any(other["name"] == name for other in earlier):
        return False
    sizes = call.items(shape).every()
    if not all(isinstance(size, Const) and isinstance(size.value, int) for size in sizes):
        return False
    if not (isinstance(start, Handle) and start.kind == "Initializer"):
        return start is None
    is_callable_as_written = isinstance(call.source_of("initializer"), ast.Call | ast.Name)
    return is_callable_as_written and not start.holds and "dtype" not in start.call.bound


def _spell_plain(call: Call) -> None:
    call.keeps_state = call.trace.facts.uses_store
    call.does_setup = not call.keeps_state
    if call.keeps_state:
        call.keep()
    else:
        start = "{initializer}" if call["initializer"] else "support.glorot_uniform_initializer()"
        call.replace(f"tf.Variable({start}({{shape}}), name={{name}})")


@rule.support({"tf.get_variable": "store.get_variable"})
def get_variable(call: Call) -> Value:
    if _could_be_plain(call):
        call.later(lambda: _spell_plain(call))
    else:
        uses_store(call)
    node = _variable(call, "initializer")
    # With reuse, another call may return the same variable.
    node.traits |= Trait.VARYING
    call.later(lambda: _redraw(call, node, "initializer"))
    return node


def global_step(call: Call) -> Value:
    uses_store(call)
    graph = getattr(call["graph"], "info", {}).get("same_as", call["graph"] or call.default_graph)
    if graph is not call.default_graph and not call.is_dry_run:
        raise call.refuse("This asks another graph. Call it inside `with graph.as_default():`.")
    call.drop("graph")
    call.belongs_to_setup, call.suggested_name = True, "global_step"
    maybe = Trait.MAYBE_NONE if call.name.endswith(".get_global_step") else Trait.NONE
    return call.node(Role.VARIABLE, Trait.UNTRAINABLE | maybe, inputs=())


for _method, _names in {
    "get_or_create_global_step": ("get_or_create_global_step", "create_global_step"),
    "get_global_step": ("get_global_step",),
}.items():
    rule.call(
        *(f"tf.{module}.{name}" for module in ("train", "contrib.framework") for name in _names),
        reference=f"support.store.{_method}",
        parameters="graph",
    )(global_step)


@rule.support(
    {
        "tf.trainable_variables": "store.trainable_variables",
        "tf.global_variables": "store.global_variables",
        "tf.all_variables": "store.global_variables",
        "tf.local_variables": "store.local_variables",
    }
)
def list_variables(call: Call) -> Value:
    key = call.name.removeprefix("tf.").removeprefix("global_").removeprefix("all_")
    if saved := saved_collection(call, key, f'"{key}"'):
        return saved
    uses_store(call)
    call.belongs_to_setup, call.suggested_name = True, "variables"
    trainable = call.name == "tf.trainable_variables"
    if not trainable:
        lists_slots(call, call.name != "tf.local_variables")
    return call.list_of(rest=some_variable(call, not trainable))


@rule.call("Tensor.initialized_value", "Tensor.value", "Tensor.read_value", parameters="")
def read(call: Call) -> Value:
    if call.name.endswith("initialized_value"):
        call.replace("{self}.read_value()")
    return call.tensor()


@rule.call("Tensor.load", parameters="value, session")
def load(call: Call) -> Value:
    call.replace("{self}.assign({value})")
    call.acts()
    call.trace.facts.restores.append((call.site, call.default_graph))
    return Const(None)


@rule.attribute("Tensor.name")
def name(call: Call) -> Value:
    assert isinstance(call.receiver, Node)
    if drop_name_of_feed_key(call):
        return call.receiver
    if call.receiver.role is Role.VARIABLE:
        call.trace.facts.uses_store = True
    call.inspect(call.receiver, "name")
    return Unknown("the name of a tensor")


@rule.attribute("Operation.name")
def operation_name(call: Call) -> Value:
    call.trace.facts.uses_store = True
    call.inspect(call.owner.info["of"], "name")
    node = call.site.node
    if not isinstance(node, ast.Attribute) or not isinstance(node.value, ast.Attribute):
        raise call.refuse("TF2 variables have no `op`. Use `variable.name`.")
    call.bound["tensor"] = call.argument(node.value.value)
    call.replace('{tensor}.name.partition(":")[0]')
    return Unknown("the name of an op")

"""The program's own subclasses of `tf.train.Optimizer` and of the stock optimizers."""

import ast
from dataclasses import dataclass, field

from tf2migrate.rule import (
    NONE,
    Call,
    Example,
    Instance,
    Lines,
    Node,
    Program,
    Refusal,
    Role,
    Rule,
    Trait,
    Value,
    View,
    ancestors,
    is_path,
    nodes_in,
)
from tf2migrate_rules.convert.rnn.cell_calls import bind_constructor, own_method
from tf2migrate_rules.convert.simplifying import (
    apply_simplifications,
    editor_at,
    keywords,
    simplify,
    surround,
    text_of,
    written,
)
from tf2migrate_rules.convert.training import minimize
from tf2migrate_rules.convert.training.optimizer_state import PARTS, has_slices
from tf2migrate_rules.convert.variables.store_use import some_variable, uses_store

rule = Rule(
    "optimizer-subclasses",
    "tf.train.Optimizer is gone. The support file has a base class in its place.",
    """
    A subclass's methods are converted like any other graph code. The base class calls
    `_create_slots`, `_prepare`, `_apply_dense` or `_apply_sparse`, and `_finish` as TF1 did, and
    gives slots their TF1 names. A subclass of a stock optimizer such as Adam may override the same
    hooks. An inherited `minimize` is written out as its two halves.
    """,
    examples=[
        Example(
            """
            import tensorflow as tf

            class SignDescent(tf.train.Optimizer):
                def __init__(self, rate):
                    super().__init__(False, "SignDescent")
                    self.rate = rate

                def apply_gradients(self, pairs, global_step=None, name=None):
                    return tf.group(*[w.assign_sub(self.rate * tf.sign(g)) for g, w in pairs])

            w = tf.Variable(3.0)
            train = SignDescent(0.5).apply_gradients(zip(tf.gradients(w * w, [w]), [w]))
            with tf.Session() as sess:
                sess.run(tf.global_variables_initializer())
                sess.run(train)
                print(sess.run(w))
            """,
            """
            import tensorflow as tf
            from tf2_support import OptimizerBase

            class SignDescent(OptimizerBase):
                def __init__(self, rate):
                    super().__init__(False, "SignDescent")
                    self.rate = rate

                def apply_gradients(self, pairs, global_step=None, name=None):
                    return [*[w.assign_sub(self.rate * tf.sign(g)) for g, w in pairs]]

            w = tf.Variable(3.0)


            @tf.function(autograph=False)
            def train_step():
                with tf.GradientTape() as tape:
                    objective = w * w
                SignDescent(0.5).apply_gradients(zip(tape.gradient(objective, [w]), [w]))


            train_step()
            print(w.numpy())
            """,
        )
    ],
)
rule.check(apply_simplifications)

_BASE = "tf.train.Optimizer"
_EXTENDABLE = "GradientDescent Momentum Adam RMSProp Adagrad Adadelta Nadam LazyAdam".split()
_STOCK = [base for base, part in PARTS.items() if part.removesuffix("Optimizer") in _EXTENDABLE]
_GRADIENT_OPTIONS = ["gate_gradients", "aggregation_method", "colocate_gradients_with_ops"]
_SETTINGS = "_lr"  # The attribute that stands for all the tensors given to a stock constructor.


@dataclass
class _Subclasses:
    inheriting: list[tuple[Instance, str]] = field(default_factory=list)  # Each with its base.


def _of_bases(*methods: str) -> list[str]:
    return [f"{base}.{method}" for base in (_BASE, *_STOCK) for method in methods]


def _successor(base: str) -> str:
    stock = f"support.extendable(support.{PARTS.get(base)})"
    return "support.SlotOptimizer" if base == _BASE else stock


def _inherited(call: Call, parameters: str) -> Instance:
    """Bind a call of the base class's method, also as `Base.method(self)`, and give the object."""
    base, _, method = call.name.rpartition(".")
    if not call.receiver:
        call.rename(f"{_successor(base)}.{method}")
    bind_constructor(call, parameters)
    if isinstance(call.receiver, Instance):
        call.trace.state(_Subclasses).inheriting.append((call.receiver, base))
        return call.receiver
    if call.is_dry_run:
        return Instance(None, call.site.action)
    raise call.refuse(f"Which optimizer {call.name} works on is not known. Call it on `super()`.")


@rule.check
def change_bases(program: Program) -> None:
    """Only a class that leaves work to its base gets the base with all of TF1's hooks."""
    inheriting = program.trace.state(_Subclasses).inheriting
    if program.trace.facts.to_simplify:
        return
    for cls, base in dict.fromkeys((owner.of, base) for owner, base in inheriting):
        for own in (c for c in getattr(cls, "ancestry", ()) if hasattr(c, "scope")):
            parents = {c.node.name for c in own.ancestry[1:] if hasattr(c, "scope")}
            named = [(node, ast.unparse(node).rpartition(".")[2]) for node in own.node.bases]
            editor = program.editor(own.scope.frame)
            for node in (node for node, name in named if name not in {*parents, "object"}):
                for part in ast.walk(node):
                    editor.replace(part, "")
                editor.replace(node, editor.code(_successor(base)))


def _refusal(call: Call, problem: str) -> Refusal:
    """One for the whole class, where it is defined."""
    owner = call.receiver or next((argument.value for argument in call.arguments), None)
    if not isinstance(owner, Instance) or not owner.of:
        return call.refuse(f"This optimizer {problem}")
    definition = owner.of.node
    span = owner.of.scope.frame.source.span(definition.bases[0])
    return Refusal(span, f"{definition.name} {problem}", rule.id)


@rule.support({_BASE: "OptimizerBase"})
def bare_optimizer(call: Call) -> None:
    raise call.refuse("This optimizer has no update rule. Use one of its subclasses.")


@rule.call(
    f"{_BASE}.__init__", reference="support.OptimizerBase.__init__", parameters="*args, **kwargs"
)
def constructor(call: Call) -> None:
    bind_constructor(call, "use_locking, name")


@rule.call(*(f"{base}.__init__" for base in _STOCK), parameters="*args, **kwargs")
def stock_constructor(call: Call) -> None:
    owner = _inherited(call, "*args, **kwargs")
    if call.inputs():
        call.set_attribute(owner, _SETTINGS, call.tuple_of(call.inputs()))


_ENTRY_POINTS = ("__init__", "minimize", "compute_gradients", "apply_gradients")


@rule.call(
    *(f"{base}.{method}" for base in PARTS if base not in _STOCK for method in _ENTRY_POINTS),
    parameters="*args, **kwargs",
)
def other_stock_method(call: Call) -> None:
    raise _refusal(
        call,
        f"subclasses {call.name.rpartition('.')[0]}, which only converts as it is. Make it a "
        "subclass of `tf.train.Optimizer` that keeps such an optimizer in an attribute.",
    )


@rule.call(*_of_bases("get_name"), parameters="")
def name(call: Call) -> Value:
    return call.opaque()


@rule.call(*_of_bases("get_slot_names", "_call_if_callable"), parameters="*args, **kwargs")
def plain_method(call: Call) -> Value:
    _inherited(call, "param")
    given = call["param"] or call.opaque()
    return call.invoke(given) if hasattr(given, "closure") else given


@rule.call(*_of_bases("minimize"), parameters="*args, **kwargs")
def inherited_minimize(call: Call) -> Value:
    options = ", ".join(_GRADIENT_OPTIONS)
    owner = _inherited(call, f"loss, global_step, var_list, {options}, name, grad_loss")
    needed = [
        *_required(own_method(call, owner, "compute_gradients")),
        *_required(own_method(call, owner, "apply_gradients")),
    ]
    simplify(call, lambda program, _: _write_halves(program, call, needed))
    return call.node(Role.OP, Trait.EFFECT)


def _required(method: Value | None) -> list[str]:
    """An override's parameters without a default. TF1's `minimize` passed every one."""
    function = getattr(method, "function", None)
    given = function.node.args.args[2:] if function else ()
    return [p.arg for p in given if p.arg not in getattr(function, "defaults", ())]


def _write_halves(program: Program, call: Call, needed: list[str]) -> None:
    editor, statement = editor_at(program, call.site), call.site.action.statement
    receiver = written(call, "instance" if "instance" in call.bound else "self")
    is_whole = getattr(statement, "value", None) is call.site.node
    owner, pairs, is_named = ast.unparse(receiver), editor.local("grads_and_vars"), True
    function = call.site.frame.function
    if function and owner.startswith("super("):
        owner = function.node.args.args[0].arg
    elif not is_path(receiver):
        if not is_whole:
            raise call.refuse("Keep this optimizer in a name, and call `minimize` on that.")
        owner, is_named = editor.fresh("optimizer", receiver), False

    def given(names: list[str], view: View) -> list[str]:
        absent = [f"{name}=None" for name in names if name in needed and name not in call.bound]
        return [*keywords(editor, call, names, view), *absent]

    def gradients(view: View) -> str:
        loss = text_of(editor, written(call, "loss"), view)
        rest = given(["var_list", *_GRADIENT_OPTIONS, "grad_loss"], view)
        return f"{owner}.compute_gradients({', '.join([loss, *rest])})"

    def first_half(view: View) -> Lines:
        naming = [] if is_named else [f"{owner} = {text_of(editor, receiver, view)}"]
        texts = [*naming, f"{pairs} = {gradients(view)}"]
        return [line for text in texts for line in editor.to_lines(text, statement)]

    def update(view: View) -> str:
        arguments = [pairs if is_whole else gradients(view), *given(["global_step", "name"], view)]
        return f"{owner}.apply_gradients({', '.join(arguments)})"

    editor.replace(call.site.node, update)
    if is_whole:
        surround(editor, statement, before=first_half)


@rule.call(*_of_bases("compute_gradients"), parameters="*args, **kwargs")
def inherited_gradients(call: Call) -> Value:
    bind_constructor(call, f"loss, var_list, {', '.join(_GRADIENT_OPTIONS)}, grad_loss")
    return minimize.compute_gradients(call)


@rule.call(*_of_bases("apply_gradients"), parameters="*args, **kwargs")
def inherited_update(call: Call) -> Value:
    owner = _inherited(call, "grads_and_vars, global_step, name")
    uses_store(call)
    call.suggested_name, call.suggested_action = "train_op", "apply_gradients"
    call.whole_arguments = ("grads_and_vars",)
    needs = [call["grads_and_vars"], call["global_step"], _stock_settings(call, owner)]
    if not call.is_dry_run:
        updates = _follow_hooks(call, owner)
        needs += updates
        # Whatever the hooks change is this op's effect, as it is for a stock optimizer.
        for part in ancestors(call.consume(*updates), stop=lambda n: n.site.time < call.site.time):
            if part.site.time > call.site.time:
                part.traits &= ~Trait.EFFECT
    node = call.node(Role.OP, Trait.EFFECT, needs)
    node.trains = True
    return node


def _stock_settings(call: Call, owner: Instance) -> Value | None:
    cell = owner.cells.get(_SETTINGS)
    is_stock = not call.name.startswith(f"{_BASE}.")
    return call.read(cell) if is_stock and cell and cell.current else None


def _follow_hooks(call: Call, owner: Instance) -> list[Value]:
    """What the subclass's hooks return for one step."""
    _check_kind_of_variables(call, owner)
    variable, pairs = some_variable(call), call["grads_and_vars"]
    gradient = call.tensor(inputs=[pairs])

    def hook(name: str, *values: Value) -> Value:
        method = own_method(call, owner, name)
        return call.invoke(method, *values) if method else NONE

    hook("_create_slots", call.list_of(rest=variable))
    hook("_prepare")
    updates = [hook("_apply_dense", gradient, variable)]
    sparse = ["_apply_sparse_duplicate_indices", "_apply_sparse"]
    needs = ancestors(nodes_in(pairs))
    if has_slices(pairs) or any(node.has(Trait.GATHERS) for node in needs):
        rows = call.tensor(Trait.STRUCTURED, [pairs])
        name = next((name for name in sparse if own_method(call, owner, name)), sparse[1])
        updates.append(call.fork([lambda: hook(name, rows, variable), lambda: None]))
    ops = call.list_of(rest=call.node(Role.OP, Trait.GROUPING, updates))
    return [hook("_finish", ops, call.opaque())] if own_method(call, owner, "_finish") else updates


def _check_kind_of_variables(call: Call, owner: Instance) -> None:
    """TF1 called `_resource_apply_dense` for resource variables, which the base never does."""
    hooks = ("_apply_dense", "_apply_sparse", "_resource_apply_dense", "_resource_apply_sparse")
    has_resources = not call.builds_graph or any(
        other.constant("use_resource") or ".keras." in other.name or "resource_var" in other.name
        for other in call.trace.calls
        if not other.name.startswith("tf.python")
    )
    if has_resources and any(own_method(call, owner, hook) for hook in hooks):
        raise _refusal(
            call,
            "updates resource variables, for which TF1 called other hooks. Make the variables "
            "with plain `tf.get_variable`, and write the update as `_apply_dense`.",
        )


@rule.call(
    *_of_bases("_create_slots", "_prepare", "_finish", "_apply_dense", "_apply_sparse"),
    parameters="*args, **kwargs",
)
def inherited_hook(call: Call) -> Value | None:
    _inherited(call, "*args, **kwargs")
    is_update = call.name.endswith(("_finish", "_dense", "_sparse"))
    return call.node(Role.OP, Trait.EFFECT) if is_update else None


@rule.call(
    *_of_bases("get_slot", "_zeros_slot", "_get_or_make_slot"),
    *_of_bases("_get_or_make_slot_with_initializer"),
    *_of_bases("_create_non_slot_variable", "_get_non_slot_variable"),
    parameters="*args, **kwargs",
)
def slot(call: Call) -> Value:
    _inherited(call, "*args, **kwargs")
    uses_store(call)
    return some_variable(call, True)


@rule.call(*_of_bases("_get_beta_accumulators", "variables"), parameters="*args, **kwargs")
def slots(call: Call) -> Value:
    _inherited(call, "")
    if call.name.endswith("variables"):
        return call.list_of(rest=some_variable(call, True))
    return call.tuple_of(some_variable(call, True) for _ in range(2))


_KERNELS = {
    "adadelta": "Adadelta",
    "adagrad": "Adagrad",
    "adam": "Adam",
    "ada_max": "AdaMax",
    "add_sign": "AddSign",
    "centered_rms_prop": "CenteredRMSProp",
    "gradient_descent": "GradientDescent",
    "momentum": "Momentum",
    "power_sign": "PowerSign",
    "rms_prop": "RMSProp",
}
_TRAINING_OPS = "tf.python.training.training_ops"
rule.alias({"tf.python.training.gen_training_ops": _TRAINING_OPS})


def fused_update(call: Call) -> Node:
    return call.tensor(Trait.EFFECT)


for _name, _kernel in _KERNELS.items():
    _sparse = _name in ("adadelta", "adagrad", "centered_rms_prop", "momentum", "rms_prop")
    for _prefix, _kind in [("", "")] + [("sparse_", "Sparse")] * _sparse:
        rule.call(
            *(f"{_TRAINING_OPS}.{first}{_prefix}apply_{_name}" for first in ("", "resource_")),
            parameters="*args, **kwargs",
            reference=f'support.update_kernel("Resource{_kind}Apply{_kernel}")',
        )(fused_update)


@rule.call(
    "tf.python.ops.resource_variable_ops.resource_scatter_add",
    parameters="resource, indices, updates, name",
    reference="tf.raw_ops.ResourceScatterAdd",
)
def scatter_by_handle(call: Call) -> Node:
    call.name_arguments_from("resource")
    return call.node(Role.OP, Trait.EFFECT)


@rule.call("tf.init_scope", reference="tf.init_scope", parameters="")
def init_scope(call: Call) -> Value:
    """In a TF1 graph it only shed control dependencies. In TF2 it would freeze what it reads."""
    if not call.builds_graph:
        return call.opaque()
    if call.state.in_branch:
        raise call.refuse("This lifts ops out of a branch or a loop. Build them before it.")
    call.remove()
    return call.handle("ControlDependencies", enter=lambda: setattr(call.state, "control", ()))

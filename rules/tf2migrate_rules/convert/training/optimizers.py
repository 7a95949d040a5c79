"""`tf.train` optimizers: Keras where it gives TF1's numbers, else the support file's."""

import ast
import re

from tf2migrate.rule import (
    Call,
    Const,
    Example,
    Function,
    Handle,
    Node,
    Role,
    Rule,
    Site,
    Trace,
    Trait,
    Value,
    ancestors,
    conflict,
    nodes_in,
)
from tf2migrate_rules.convert.simplifying import evaluations
from tf2migrate_rules.convert.training.eager import eager_optimizer, was_switched_to_eager
from tf2migrate_rules.convert.training.optimizer_state import (
    PARTS,
    Optimizers,
    has_step_rate,
    is_also_own_method,
    is_tracked_by_update,
    may_have_state,
)

rule = Rule(
    "optimizers",
    "This optimizer is gone. Its replacement keeps TF1's arithmetic.",
    """
    Keras' SGD and Adam are used where they compute the same: constant settings, dense gradients,
    one `minimize`, and no checkpoint of their state. Everywhere else the support file has an
    optimizer of the same name, which sums repeated rows and never densifies a sparse gradient.
    contrib's weight decay now comes after the forward pass, where TF1 left the order open.
    """,
    examples=[
        Example(
            """
            import tensorflow as tf

            w = tf.Variable(3.0)
            train = tf.train.RMSPropOptimizer(0.1).minimize(w * w)
            with tf.Session() as sess:
                sess.run(tf.global_variables_initializer())
                sess.run(train)
                print(sess.run(w))
            """,
            """
            import tensorflow as tf
            from tf2_support import RMSPropOptimizer

            w = tf.Variable(3.0)
            optimizer = RMSPropOptimizer(0.1)


            @tf.function(autograph=False)
            def train_step():
                with tf.GradientTape() as tape:
                    objective = w * w
                var_list = tape.watched_variables()
                optimizer.apply_gradients(zip(tape.gradient(objective, var_list), var_list))


            train_step()
            print(w.numpy())
            """,
        )
    ],
)

_HIGHEST_BETA = 0.999
_KERAS = {
    "tf.train.GradientDescentOptimizer": ("SGD", {}),
    "tf.train.MomentumOptimizer": ("SGD", {"use_nesterov": "nesterov"}),
    "tf.train.AdamOptimizer": ("Adam", {"beta1": "beta_1", "beta2": "beta_2"}),
}


@rule.support(PARTS)
def optimizer(call: Call) -> Value:
    if was_switched_to_eager(call):
        return eager_optimizer(call)
    if isinstance(call["learning_rate"], Function):
        raise call.refuse("TF1 called this rate's function once. Pass what it returns.")
    made = call.handle("Optimizer", uses=[], stays_in_project=True)
    call.does_setup = call.belongs_to_setup = True
    call.suggested_name = "optimizer"
    call.whole_arguments = ("learning_rate",)
    call.splits_function = any(n.role is not Role.VARIABLE for n in nodes_in(call["learning_rate"]))
    call.later(lambda: _spell(call, made))
    return made


_WHOLE = [
    f"tf.train.{name}Optimizer" for name in ("GradientDescent", "Momentum", "Adam", "RMSProp")
]


def optimizer_given_options(call: Call) -> Value:
    """One dict often has the options of several optimizers. A stray one fails as it did in TF1."""
    own = [text.partition("=")[0] for text in call.entry["params"]]
    strays = [given.keyword for given in call.arguments if given.keyword and not given.node]
    is_chosen = bool(call.guards)
    call.bind(
        [*own, "*", *(name for name in strays if is_chosen and name not in (*own, "*", "**"))]
    )
    return optimizer(call)


for _name in _WHOLE:
    rule.call(_name, parameters="*args, **kwargs", reference=f"support.{PARTS[_name]}")(
        optimizer_given_options
    )


def _spell(call: Call, made: Handle) -> None:
    call.keep()
    per_step = call.trace.facts.per_step
    for name in call.bound.keys() - {"learning_rate"}:
        if per_step & set(nodes_in(call[name])):
            raise call.refuse(f"`{name}` is computed in each run. Keep it in a variable instead.")
    facts = call.trace.facts
    if has_step_rate(call) and not facts.by_names:
        call.change("learning_rate", "None")
    tracked = facts.saves or facts.reinitializes or facts.lists_optimizer_state
    unsuited = call.trace.state(Optimizers).unsuited_to_keras
    if (
        tracked
        or call.trace.facts.fast
        or call.trace.facts.has_constraints
        or not _suits_keras(call, made)
    ):
        unsuited.add(call.site.node)
    if call.site.node not in unsuited and not facts.by_names:
        _spell_for_keras(call)
    elif tracked and may_have_state(call):
        # TF1 named slots after the update's variable scopes, and Adam's powers after all of them.
        kind = "_scope(" if re.search("[Aa]dam|AdaMax", call.name) else "variable_scope("
        scopes = {_scopes_around(use.site, kind) for use in made.info["uses"]}
        own = _scopes_around(call.site, kind)
        if (scopes and own not in scopes) or not call.written:
            call.trace.state(Optimizers).tracked_by_update.add(call.site.node)
        if not is_tracked_by_update(made):
            is_sole = all(map(_is_sole, (call, *evaluations(call))))
            call.wrap(f"support.track_{'sole_' * is_sole}optimizer({{}})")


def _is_sole(call: Call) -> bool:
    """Whether no run of the program makes another optimizer."""
    calls = call.trace.cached(_constructions)
    others = (other for other in calls if other is not call)
    # What no entry calls is tried from a `pass`. Its callers may make any number.
    may_repeat = (a.repeated or isinstance(a.statement, ast.Pass) for a in call.site.action.chain())
    is_once = call in calls and not any(may_repeat)
    return is_once and all(conflict(c.site.action.guards, call.site.action.guards) for c in others)


def _scopes_around(site: Site, kind: str) -> tuple[ast.stmt, ...]:
    blocks = (action.statement for action in site.action.chain())
    return tuple(
        block
        for block in blocks
        if isinstance(block, ast.With)
        if any(kind in ast.unparse(item) for item in block.items)
    )


def _constructions(trace: Trace) -> list[Call]:
    return [call for call in trace.calls if getattr(call.result, "kind", "") == "Optimizer"]


def _suits_keras(call: Call, made: Handle) -> bool:
    uses = made.info["uses"]
    if call.name not in _KERAS or not call.is_named_at_call or call.inputs():
        return False
    if len(uses) != 1 or uses[0].site.action.repeated and not made.born.repeated:
        return False
    if uses[0].is_traced or any(argument.node is None for argument in call.arguments):
        return False
    if is_also_own_method(uses[0].call):
        return False
    # Keras' two roundings of `1 - beta` no longer cancel as beta nears 1.
    betas = (call.constant(name, 0.0) for name in ("beta1", "beta2"))
    if not all(isinstance(beta, int | float) and beta <= _HIGHEST_BETA for beta in betas):
        return False
    needs = ancestors([uses[0]])
    if uses[0].watches and _shares_tape(uses[0]):  # Its variables may differ by step.
        return False
    sparse = uses[0].is_sparse or any(node.has(Trait.GATHERS) for node in needs)
    return not sparse or call.name == "tf.train.GradientDescentOptimizer"


def _shares_tape(update: Node) -> bool:
    """Whether some run takes another gradient beside that of this update."""
    trace = update.call.trace if update.call else None
    for needed in (ancestors(nodes_in(run.fetches)) for run in (trace.runs if trace else ())):
        places = {node.expression for node in needed if node.has(Trait.GRADIENT)}
        if update in needed and len(places) > 1:
            return True
    return False


def _spell_for_keras(call: Call) -> None:
    name, renamed = _KERAS[call.name]
    call.rename(f"tf.keras.optimizers.{name}")
    call.drop("use_locking", "name")
    for parameter in ("learning_rate", "momentum"):
        value = call[parameter]
        if value and not (isinstance(value, Const) and isinstance(value.value, float)):
            call.change(parameter, "float({})")
    for old, new in renamed.items():
        call.change(old, keyword=new)
    if name == "Adam":
        call.name_arguments_from("epsilon")
        if "epsilon" not in call.bound:
            call.add("epsilon", "1e-8")


@rule.call("Optimizer.get_slot", parameters="var, name")
def state(call: Call) -> Value:
    raise call.refuse(
        "This reads an optimizer's state, which TF2 only makes at the first update. Leave it to "
        "a `tf.train.Saver` without a `var_list`, or keep that state in variables of your own."
    )

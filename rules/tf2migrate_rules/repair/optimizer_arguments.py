"""The arguments, attributes and homes of optimizers that Keras 3 dropped."""

import ast

from tf2migrate.rule import EagerProgram, Example, Kind, Optimizer, Rule, Use
from tf2migrate_rules.repair import places

rule = Rule(
    "repair-optimizer-arguments",
    "Keras 3 dropped `lr`, `decay` and the `legacy` optimizers.",
    """
    `lr` becomes `learning_rate`, and `decay` the `InverseTimeDecay` schedule that it stood for.
    """,
    Kind.FAULT,
    [
        Example(
            """
            import tensorflow as tf

            optimizer = tf.keras.optimizers.SGD(lr=0.5)
            print(float(optimizer.lr))
            """,
            """
            import tensorflow as tf

            optimizer = tf.keras.optimizers.SGD(learning_rate=0.5)
            print(float(optimizer.learning_rate))
            """,
        )
    ],
)


@rule.eager_check(order=5)
def modernize(program: EagerProgram) -> None:
    for optimizer in {made.site.node: made for made in program.trace.optimizers}.values():
        _mend_constructor(program, optimizer)
    for use in {use.site.node: use for use in program.trace.uses if use.member == "lr"}.values():
        _mend_attribute(program, use)


def _mend_constructor(program: EagerProgram, optimizer: Optimizer) -> None:
    site = optimizer.site
    call, editor = site.node, program.editor(site.frame)
    if not isinstance(call, ast.Call):
        return
    keywords = {keyword.arg: keyword for keyword in call.keywords}
    home = getattr(call.func, "value", None)
    if isinstance(home, ast.Attribute) and home.attr in ("legacy", "experimental"):
        editor.replace(home, places.text_of(editor, home.value))
        message = f"Keras 3 has no `{home.attr}` optimizers. `convert` uses the plain one."
        program.report(site.frame, call, message)
    elif (old := keywords.get("lr")) and "learning_rate" not in keywords:
        editor.replace(old, f"learning_rate={places.text_of(editor, old.value)}")
        message = "Keras 3 raises an error for `lr`. `convert` calls it `learning_rate`."
        program.report(site.frame, call, message)
    elif decay := keywords.get("decay"):
        _mend_decay(program, optimizer, call, decay)


def _mend_decay(
    program: EagerProgram, optimizer: Optimizer, call: ast.Call, decay: ast.keyword
) -> None:
    site, editor = optimizer.site, program.editor(optimizer.site.frame)
    if isinstance(decay.value, ast.Constant) and not decay.value.value:
        return
    problem = "Keras 3 ignores `decay`, so the learning rate never falls."
    rate = places.argument(call, 0, "learning_rate")
    is_read = any(
        use.optimizer is optimizer and use.member in ("lr", "learning_rate")
        for use in program.trace.uses
    )
    given = (argument.value for argument in optimizer.info["arguments"] if argument.node is rate)
    if not rate or is_read or not isinstance(getattr(next(given, None), "value", None), float):
        if not any(editor.edited for editor in program.editors.values()):
            program.report(site.frame, call, f"{problem} Pass an `InverseTimeDecay` schedule.")
        return
    schedule = editor.code("tf.keras.optimizers.schedules.InverseTimeDecay")
    schedule += f"({places.text_of(editor, rate)}, 1, {places.text_of(editor, decay.value)})"
    texts = [schedule if given is rate else places.text_of(editor, given) for given in call.args]
    texts += [
        f"learning_rate={schedule}" if keyword.value is rate else ast.unparse(keyword)
        for keyword in call.keywords
        if keyword is not decay
    ]
    lines = editor.bracketed(
        f"{places.text_of(editor, call.func)}(", texts, used=len(editor.margin(call)) + 12
    )
    editor.replace(call, f"\n{editor.margin(call)}".join(lines))
    program.report(site.frame, call, f"{problem} `convert` passes the schedule that it stood for.")


def _mend_attribute(program: EagerProgram, use: Use) -> None:
    node, editor = use.site.node, program.editor(use.site.frame)
    if not isinstance(node, ast.Attribute):
        return
    rate, outer = f"{places.text_of(editor, node.value)}.learning_rate", editor.parents[node]
    function = ast.unparse(outer.func) if isinstance(outer, ast.Call) else ""
    if function.endswith(".set_value") and (value := places.argument(outer, 1, "value")):
        editor.replace(outer, lambda view: f"{rate}.assign({editor.render(value, view)})")
    elif function.endswith(".get_value"):
        editor.replace(outer, f"{rate}.numpy()")
    editor.replace(node, rate)
    message = "Keras 3 optimizers have no `lr`. `convert` uses `learning_rate`."
    program.report(use.site.frame, node, message)

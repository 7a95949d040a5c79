"""Debuggers, profilers and mode switches, which are taken out because they compute nothing."""

import ast

from tf2migrate.rule import Call, Example, Program, Role, Rule, Trait, Value
from tf2migrate_rules.convert.lost_behaviour import loses, report_losses
from tf2migrate_rules.convert.simplifying import apply_simplifications, simplify, target_of, written

rule = Rule(
    "debugging-aids",
    "This debugger, profiler or switch has no effect on the numbers, and was taken out.",
    """
    A debugger's session becomes the session that it wraps. Converted steps run line by line under
    `tf.config.run_functions_eagerly(True)`. A profile, `add_check_numerics_ops` and a timeline
    whose run is not known leave a `manual` finding, since the program then lacks their output. A
    profile whose result the program uses is refused.
    """,
    examples=[
        Example(
            """
            import sys
            import tensorflow as tf
            from tensorflow.python import debug as tf_debug

            tf.enable_resource_variables()
            total = tf.constant(2) + 3
            sess = tf.Session()
            if "--debug" in sys.argv:
                sess = tf_debug.LocalCLIDebugWrapperSession(sess)
                sess.add_tensor_filter("has_inf_or_nan", tf_debug.has_inf_or_nan)
            print(sess.run(total))
            """,
            """
            import sys
            import tensorflow as tf

            total = tf.constant(2) + 3
            print(total.numpy())
            """,
        )
    ],
)
rule.check(apply_simplifications)
rule.check(report_losses)

_PROFILE = "Use `tf.profiler.experimental` in the converted program."
_WRAPPERS = ("LocalCLI", "TensorBoard", "Dumping", "Grpc")
_PREPARING = """
    __call__ time_and_memory float_operation trainable_variables_parameter
    add_step add_auto_profiling dump_next_step trace_next_step
    account_displayed_op_only build order_by select with_accounted_types with_empty_output
    with_file_output with_max_depth with_min_execution_time with_min_float_operations
    with_min_memory with_min_occurrence with_min_parameters with_node_names with_pprof_output
    with_stdout_output with_step with_timeline_output
"""
_REPORTS = "advise profile_graph profile_name_scope profile_operations profile_python"


@rule.call(
    *(
        f"tf.{verb}_{mode}"
        for verb in ("enable", "disable")
        for mode in ("resource_variables", "control_flow_v2")
    )
)
@rule.call("Session.add_tensor_filter", parameters="filter_name, tensor_filter")
def switch(call: Call) -> None:
    call.remove()


@rule.call("tf.GraphOptions", "tf.OptimizerOptions", parameters="**kwargs")
def graph_options(call: Call) -> Value:
    call.remove()
    return call.handle("Options", settings=[])


def _unwrap(program: Program, call: Call) -> None:
    editor, session = program.editor(call.site.frame), written(call, "sess")
    if (target := target_of(call)) and ast.unparse(target) == ast.unparse(session):
        editor.remove(call.site.action.statement)
    else:
        editor.replace(call.site.node, lambda view: editor.render(session, view))


@rule.call(
    *(f"tf.python.debug.{kind}DebugWrapperSession" for kind in _WRAPPERS),
    parameters="sess, *args, **kwargs",
)
def debugger(call: Call) -> Value | None:
    if call.is_dry_run:
        call.replace("{sess}")
    else:
        simplify(call, _unwrap)
    return call["sess"]


@rule.call(
    *(f"tf.python.debug.{kind}DebugHook" for kind in _WRAPPERS), parameters="*args, **kwargs"
)
def debugger_hook(call: Call) -> Value:
    call.replace("support.TrainingHook()")
    return call.handle("Hook")


@rule.call("tf.add_check_numerics_ops")
def check_numerics(call: Call) -> Value:
    call.remove()
    loses(
        call,
        "This no longer stops the program at a NaN or an infinity. Call "
        "`tf.debugging.enable_check_numerics()` in the converted program.",
    )
    return call.node(Role.OP, Trait.GROUPING, inputs=())


def empty_timeline(call: Call) -> Value:
    call.remove()
    return call.handle("Timeline", stays_in_project=True)


@rule.call("Timeline.generate_chrome_trace_format", parameters="show_dataflow, show_memory")
def chrome_trace(call: Call) -> Value:
    call.replace("import:json:dumps(dict(traceEvents=[]))")
    loses(call, f"This timeline is now empty. {_PROFILE}")
    return call.opaque()


@rule.attribute("tf.profiler.ProfileOptionBuilder")
@rule.call(
    *(f"Profiler.{name}" for name in _PREPARING.split()),
    "tf.profiler.Profiler",
    parameters="*args, **kwargs",
)
def profiler(call: Call) -> Value:
    call.remove()
    return call.handle("Profiler", stays_in_project=True)


@rule.call("tf.contrib.tfprof.ProfileContext", parameters="*args, **kwargs")
def profile_context(call: Call) -> Value:
    loses(call, f"These profiles are no longer written. {_PROFILE}")
    return profiler(call)


@rule.call(
    *(f"tf.profiler.{name}" for name in ("profile", "advise", "write_op_log")),
    *(f"Profiler.{name}" for name in _REPORTS.split()),
    "tf.contrib.tfprof.model_analyzer.print_model_analysis",
    parameters="*args, **kwargs",
)
def profile(call: Call) -> None:
    if not isinstance(call.site.frame.source.parents[call.site.node], ast.Expr):
        raise call.refuse(
            "TF2 has no one graph to profile, and the program uses this result. Take both out, or "
            "count parameters from the shapes of `tf.trainable_variables()`."
        )
    call.remove()
    loses(call, f"This profile is no longer shown. {_PROFILE}")

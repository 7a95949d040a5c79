"""`RunMetadata` and `Timeline`."""

import ast

from tf2migrate.rule import (
    NONE,
    Call,
    Example,
    Handle,
    Lines,
    Program,
    Rule,
    Run,
    Value,
    View,
    indented,
    options,
)
from tf2migrate_rules.convert.graph.debugging import empty_timeline
from tf2migrate_rules.convert.simplifying import apply_simplifications, simplify

rule = Rule(
    "timelines",
    "The support file makes this timeline with TF2's profiler.",
    """
    It shows when each op ran, but not dataflow or memory. A first run also shows its tracing.
    """,
    examples=[
        Example(
            """
            import tensorflow as tf
            from tensorflow.python.client import timeline

            x = tf.placeholder(tf.float32, [2, 2])
            square = tf.matmul(x, x)
            options = tf.RunOptions(trace_level=tf.RunOptions.FULL_TRACE)
            metadata = tf.RunMetadata()
            with tf.Session() as sess:
                print(sess.run(square, {x: [[1, 2], [3, 4]]}, options, metadata))
            text = timeline.Timeline(metadata.step_stats).generate_chrome_trace_format()
            print(int("MatMul" in text))
            """,
            """
            import tensorflow as tf
            from tf2_support import RunMetadata, Timeline, profiled

            x = tf.TensorSpec([2, 2], tf.float32)


            @tf.function(input_signature=[x], autograph=False)
            def square_step(x):
                return tf.matmul(x, x)


            metadata = RunMetadata()
            with profiled(metadata):
                print(square_step([[1, 2], [3, 4]]).numpy())
            text = Timeline(metadata.step_stats).generate_chrome_trace_format()
            print(int("MatMul" in text))
            """,
        )
    ],
)
rule.check(apply_simplifications)


def _metadata_in(value: Value | None) -> set[Handle]:
    handles = (one for one in options(value or NONE) if isinstance(one, Handle))
    return {one for one in handles if one.call.name.endswith(".RunMetadata")}


def _places(value: Value | None) -> set[ast.AST]:
    return {one.call.site.node for one in _metadata_in(value)}


def _runs_with(call: Call, places: set[ast.AST]) -> list[Run]:
    """The runs that get metadata which is made at one of `places`."""
    return [run for run in call.trace.runs if places & _places(run.call["run_metadata"])]


def _can_be_profiled(run: Run) -> bool:
    statement = run.site.action.statement
    is_plain = isinstance(statement, ast.Assign | ast.AugAssign | ast.Expr | ast.Return)
    return is_plain and isinstance(run.call.source_of("run_metadata"), ast.Name | ast.Attribute)


def _profile(program: Program, run: Run) -> None:
    editor, statement = program.editor(run.site.frame), run.site.action.statement
    header = f"with {editor.code('support.profiled')}({run.call.source_text('run_metadata')}):"

    def lines(view: View) -> Lines:
        return [header, *indented(editor.unchanged(statement, view), editor.indent)]

    editor.rewrite(statement, lines)


def _write(program: Program, call: Call) -> None:
    """Whatever else a profiled run may be given must be able to hold its events too."""
    shown = [each for each in call.trace.calls if each.name == call.name]
    shown = [each for each in shown if _runs_with(call, _places(each["step_stats"]))]
    made = {one for each in shown for one in _metadata_in(each["step_stats"])}
    runs = _runs_with(call, {one.call.site.node for one in made})
    made |= {one for run in runs for one in _metadata_in(run.call["run_metadata"])}
    for site in (one.call.site for one in made):
        editor = program.editor(site.frame)
        editor.replace(site.node, editor.code("support.RunMetadata()"))
    for run in runs:
        if not _can_be_profiled(run):
            raise run.call.refuse("Give this run a statement of its own, and name its metadata.")
        _profile(program, run)
    editor = program.editor(call.site.frame)
    editor.replace(
        call.site.node, f"{editor.code('support.Timeline')}({call.source_text('step_stats')})"
    )


@rule.attribute("Options.step_stats")
def step_stats(call: Call) -> Value | None:
    return call.receiver


@rule.call("tf.python.client.timeline.Timeline", parameters="step_stats, graph")
def timeline(call: Call) -> Value:
    runs = _runs_with(call, _places(call["step_stats"]))
    if runs and all(map(_can_be_profiled, runs)) and call.source_of("step_stats"):
        simplify(call, _write)
    return empty_timeline(call)


@rule.call("tf2_support.RunMetadata", reference="support.RunMetadata")
def metadata(call: Call) -> Value:
    call.acts()
    return call.handle("Options", settings=[])


@rule.call("tf2_support.profiled", reference="support.profiled")
@rule.call("tf2_support.Timeline", reference="support.Timeline")
def support_part(call: Call) -> Value:
    call.acts()
    return call.opaque()

"""Debuggers and profilers are taken out, and what is then missing is reported."""

from running import assert_converts, conversion_of

PROFILED = """\
import json
import tensorflow as tf
from tensorflow.python.client import timeline

tf.disable_control_flow_v2()
x, w = tf.placeholder(tf.float32, name='x'), tf.Variable(1.0, name='w')
y = x * w
check = tf.add_check_numerics_ops()  # lost
grow = tf.assign_add(w, 1.0)
unoptimized = tf.OptimizerOptions(opt_level=tf.OptimizerOptions.L0)
config = tf.ConfigProto(graph_options=tf.GraphOptions(optimizer_options=unoptimized))
with tf.Session(config=config) as sess:
    sess.run(tf.global_variables_initializer())
    sess.run(grow.op)
    options, metadata = tf.RunOptions(trace_level=tf.RunOptions.FULL_TRACE), tf.RunMetadata()
    print(sess.run(y, {x: 3.0}, options=options, run_metadata=metadata))
    trace = timeline.Timeline(metadata.step_stats)
    events = json.loads(trace.generate_chrome_trace_format())['traceEvents']
    print(int(any('mul' in event['name'].lower() and event['dur'] >= 0 for event in events)))
    unused = timeline.Timeline(tf.RunMetadata().step_stats)
    print(list(json.loads(unused.generate_chrome_trace_format())))  # lost
    builder = tf.profiler.ProfileOptionBuilder
    quiet = builder(builder.time_and_memory()).with_empty_output().build()
    tf.profiler.profile(sess.graph, run_meta=metadata, options=quiet)  # lost
    print(sess.run([y, check], {x: 4.0})[0])
"""


def test_a_profiled_program_keeps_its_numbers():
    assert_converts(PROFILED.replace("tf.profiler.profile(", "# ("))  # TF1 would print the profile.


def test_each_output_that_is_lost_is_reported():
    (program,) = conversion_of(PROFILED, ["main.py"]).programs
    lost = [n for n, line in enumerate(PROFILED.split("\n"), 1) if line.endswith("# lost")]
    assert program.status == "partial"
    assert [f.span.line for f in program.findings if f.kind == "manual"] == lost


def test_a_profile_that_the_program_reads_is_refused():
    text = PROFILED + "    print(tf.profiler.profile(sess.graph).total_float_ops)\n"
    (program,) = conversion_of(text, ["main.py"]).programs
    assert program.status == "refused"
    assert [f.span.line for f in program.findings if f.kind == "manual"] == [text.count("\n")]

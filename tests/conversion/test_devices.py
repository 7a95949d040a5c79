"""What a session's configuration says about devices carries over, or is reported at its line."""

import re

import pytest

from running import as_files, conversion_of, convert, output_of
from tf2migrate.findings import Kind

HEAD = """\
import argparse
import os
import tensorflow as tf
parser = argparse.ArgumentParser()
parser.add_argument("--cpus", type=int, default=3)
args = parser.parse_args()
"""
GRAPH = """\
step = tf.train.get_or_create_global_step()
w = tf.get_variable("w", initializer=2.0)
loss = w * w
train = tf.train.GradientDescentOptimizer(0.1).minimize(loss, step)
"""
RUN = "    sess.run(tf.global_variables_initializer())\n    print(sess.run(train))\n"
SESSION = "with tf.Session(config=config) as sess:\n" + RUN
THREE = 'config = tf.ConfigProto(device_count={"CPU": args.cpus})\n'
COUNT = '\nprint(len(tf.config.list_logical_devices("CPU")))\n'
MODEL = """\
def model(features, mode):
    loss = tf.square(tf.get_variable("w", initializer=2.0))
    train = tf.train.GradientDescentOptimizer(0.1).minimize(loss, tf.train.get_global_step())
    return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train)
"""

THREE_CPUS = {
    "an argument": GRAPH + THREE + SESSION,
    "an item": GRAPH + 'config = tf.ConfigProto()\nconfig.device_count["CPU"] = 3\n' + SESSION,
    "in a branch": GRAPH
    + f"if args.cpus > 1:\n    {THREE}else:\n    config = tf.ConfigProto()\n{SESSION}",
    "replaced in a branch": f"{GRAPH}config = tf.ConfigProto()\nif args.cpus > 1:\n    {THREE}"
    + f"config.gpu_options.allow_growth = True\n{SESSION}",
    "from a helper": "def options(**given):\n    return tf.ConfigProto(**given)\n"
    + f'{GRAPH}config = options(device_count={{"CPU": 3}})\n{SESSION}',
    "before the graph": f"{THREE}sess = tf.Session(config=config)\n{GRAPH}if sess:\n{RUN}",
    "in loops": GRAPH + THREE + "for _ in os.listdir():\n  for _ in os.listdir():\n   " + SESSION,
    "a monitored session": GRAPH
    + THREE
    + "with tf.train.MonitoredTrainingSession(config=config) as sess:\n    sess.run(train)\n",
    "a Supervisor": GRAPH
    + THREE
    + "with tf.train.Supervisor().managed_session(config=config) as sess:\n    sess.run(train)\n",
    "slim": GRAPH
    + THREE
    + "op = tf.contrib.slim.learning.create_train_op(loss, tf.train.AdagradOptimizer(0.1))\n"
    + "tf.contrib.slim.learning.train(op, None, number_of_steps=1, session_config=config)\n",
    "an Estimator": MODEL
    + THREE
    + "run_config = tf.estimator.RunConfig(session_config=config)\n"
    + "trainer = tf.estimator.Estimator(model, config=run_config)\n"
    + "trainer.train(lambda: tf.data.Dataset.range(2))\n",
}


def refusals(files):
    return [f for f in conversion_of(files).findings if f.kind is Kind.MANUAL]


@pytest.mark.parametrize("name", THREE_CPUS)
def test_the_device_count_holds_when_the_program_runs(name):
    assert not refusals(HEAD + THREE_CPUS[name])
    converted = convert(HEAD + THREE_CPUS[name])
    assert converted["main.py"].count("configure_devices(") == 1
    converted["main.py"] += COUNT
    assert output_of(converted).split()[-1] == "3"
    if name == "in a branch":
        assert output_of(converted, arguments=["--cpus", "1"]).split()[-1] == "1"


# Three GPUs of 8000 MB that TensorFlow cannot use, so its runtime starts without them.
PRETEND = """\
import os, runpy, types
import tensorflow as tf
import tf2_support
gpus = [tf.config.PhysicalDevice(f"/physical_device:GPU:{n}", "GPU") for n in range(3)]
def tell(what, shown):
    return lambda *given: print(what, *shown(*given))
tf.config.list_physical_devices = tf.config.get_visible_devices = lambda kind: gpus
tf.config.get_logical_device_configuration = lambda gpu: None
tf.config.set_visible_devices = tell("visible", lambda some, _: map(gpus.index, some))
tf.config.experimental.set_memory_growth = tell("growth", lambda gpu, _: [gpus.index(gpu)])
tf.config.set_logical_device_configuration = tell("limit", lambda _, parts: [parts[0].memory_limit])
def total(size, device):
    size._obj.value = 8000 * 2**20
cuda = types.SimpleNamespace(cuDeviceGet=lambda *_: 0, cuDeviceTotalMem_v2=total)
__import__("ctypes").CDLL = lambda name: cuda
runpy.run_path("main.py", run_name="__main__")
print(os.environ.get("TF_FORCE_GPU_ALLOW_GROWTH", "unforced"))
"""
OF_GPUS = {
    'config = tf.ConfigProto(device_count={"GPU": 0})': "visible None unforced",
    "config = tf.ConfigProto()\nconfig.gpu_options.allow_growth = True\n"
    'config.gpu_options.visible_device_list = "0,2"': "visible 0 2 growth 0 growth 2 None unforced",
    "share = tf.GPUOptions(per_process_gpu_memory_fraction=0.25, allow_growth=True)\n"
    'config = tf.ConfigProto(gpu_options=share, device_count={"GPU": 1})': "visible 0 limit 2000 "
    "None true",
    'config = tf.ConfigProto(gpu_options={"visible_device_list": str(args.cpus - 2)})': "visible 1 "
    "None unforced",
}


@pytest.mark.parametrize("setup", OF_GPUS)
def test_settings_of_gpus_reach_tensorflow(setup):
    converted = convert(f"{HEAD}{GRAPH}{setup}\n{SESSION}") | {"pretend.py": PRETEND}
    assert output_of(converted, "pretend.py").split() == OF_GPUS[setup].split()


def test_growth_is_set_before_a_module_builds_its_graph():
    setup = "config = tf.ConfigProto()\nconfig.gpu_options.allow_growth = True\n"
    main = f"{HEAD}from model import train\n{setup}{SESSION}"
    converted = convert({"main.py": main, "model.py": "import tensorflow as tf\n" + GRAPH})
    assert re.search(r"configure_devices\(allow_growth=True\)\nstep = ", converted["model.py"])
    assert output_of(converted) == "None\n"


def test_the_visible_gpus_are_named_before_the_first_op():
    line = 'os.environ["CUDA_VISIBLE_DEVICES"] = str(args.cpus)\n'
    text = convert(f"{HEAD}{GRAPH}{line}{THREE}{SESSION}")["main.py"]
    assert text.count(line) == 1
    assert f"{line}configure_devices(cpu_count=args.cpus)\nstep = " in text


def test_a_configuration_that_no_session_takes_stays_without_effect():
    program = f"{HEAD}{GRAPH}{THREE}with tf.Session() as sess:\n{RUN}"
    assert not refusals(program) and "configure_devices" not in convert(program)["main.py"]


LATE = "late = len(os.listdir())\n"
REPORTED = {
    "known too late": LATE + 'config = tf.ConfigProto(device_count={"GPU": late})  # here\n',
    "computed by a call": "config = tf.ConfigProto()\n"
    "config.gpu_options.visible_device_list = os.getcwd()  # here\n",
    "under a late test": f"config = tf.ConfigProto()\n{LATE}if late:\n"
    "    config.gpu_options.per_process_gpu_memory_fraction = 0.5  # here\n",
    "picked from two": 'small = tf.ConfigProto(device_count={"GPU": 0})  # here\n'
    "config = small if args.cpus else tf.ConfigProto()\n",
    "not written out": "config = tf.ConfigProto(**vars(args))  # here\n",
    "sessions that differ": f"{THREE[:-1]}  # here\n{SESSION}config = None\n",
    "a late environment": LATE
    + 'os.environ["CUDA_VISIBLE_DEVICES"] = str(late)  # here\nconfig = None\n',
}


@pytest.mark.parametrize("name", REPORTED)
def test_what_cannot_carry_over_is_reported_at_its_line(name):
    files = as_files(HEAD + GRAPH + REPORTED[name] + SESSION)
    lines = files["main.py"].splitlines()
    (finding,) = refusals(files)
    assert finding.rule == "session-options" and lines[finding.span.line - 1].endswith("# here")


def test_an_initializer_may_come_before_the_settings_are_known():
    start = "import tensorflow as tf\nstart = tf.contrib.layers.xavier_initializer()\n"
    converted = convert(start + HEAD + GRAPH + THREE + SESSION)
    converted["main.py"] += COUNT
    assert output_of(converted).split()[-1] == "3"


def test_a_replaced_run_configuration_is_no_second_session():
    program = (
        HEAD + MODEL + THREE + "run = tf.estimator.RunConfig().replace(session_config=config)\n"
    )
    program += "tf.estimator.Estimator(model, config=run).train(lambda: tf.data.Dataset.range(2))\n"
    assert not refusals(program)
    assert "configure_devices(cpu_count=args.cpus)" in convert(program)["main.py"]

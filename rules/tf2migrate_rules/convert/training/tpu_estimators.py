"""`TPUEstimator` and its companions, with the TPU off."""

import ast

from tf2migrate.rule import (
    NONE,
    Call,
    Const,
    Container,
    Example,
    Program,
    Rule,
    Value,
    either,
    is_path,
    options,
)
from tf2migrate_rules.convert.data.layouts import entries_of
from tf2migrate_rules.convert.training import estimators

rule = Rule(
    "tpu-estimator",
    "TPUEstimator is gone. The support file's runs on CPUs and GPUs, and rejects `use_tpu=True`.",
    """
    With the TPU off it is an Estimator that puts the mode's batch size into `params`. The cluster,
    the `TPUConfig` and the `CrossShardOptimizer` go. A program whose TPU is always on, or on by
    default, is refused.
    """,
    examples=[
        Example(
            """
            import tensorflow as tf


            def model_fn(features, mode, params):
                guess = features * tf.get_variable("w", initializer=2.0)
                return tf.contrib.tpu.TPUEstimatorSpec(mode, predictions=guess)


            def input_fn(params):
                return tf.data.Dataset.from_tensor_slices([1.0, 2.0]).batch(params["batch_size"])


            config = tf.contrib.tpu.RunConfig(tpu_config=tf.contrib.tpu.TPUConfig(100))
            model = tf.contrib.tpu.TPUEstimator(
                model_fn, config=config, use_tpu=False, predict_batch_size=2
            )
            print(*model.predict(input_fn))
            """,
            """
            import tensorflow as tf
            from tf2_support import RunConfig, TPUEstimator, store, tpu_estimator_spec


            def model_fn(features, mode, params):
                guess = features * store.get_variable("w", initializer=2.0)
                return tpu_estimator_spec(mode, predictions=guess)


            def input_fn(params):
                return tf.data.Dataset.from_tensor_slices([1.0, 2.0]).batch(params["batch_size"])


            config = RunConfig()
            model = TPUEstimator(
                model_fn, config=config, use_tpu=False, predict_batch_size=2
            )
            print(*model.predict(input_fn))
            """,
        )
    ],
)

_TPU = "tf.estimator.tpu"
_NAMES = ("TPUEstimator", "TPUEstimatorSpec", "RunConfig", "TPUConfig", "InputPipelineConfig")
rule.alias({f"tf.contrib.tpu.{name}": f"{_TPU}.{name}" for name in _NAMES})
_RESOLVER = "tf.distribute.cluster_resolver.TPUClusterResolver"
_CROSS_SHARD = "tf.tpu.CrossShardOptimizer"
rule.alias({"tf.contrib.tpu.CrossShardOptimizer": _CROSS_SHARD})


def _is_on_by_default(call: Call) -> bool:
    """Whether `use_tpu` is true, or is read from a flag that is defined so."""
    if "use_tpu" not in call.bound:
        return True
    if isinstance(given := call["use_tpu"] or NONE, Const):
        return bool(given.value)
    flag = getattr(call.source_of("use_tpu"), "attr", None)
    for source in call.trace.sources.values():
        for node in ast.walk(source.tree):
            match node:
                case ast.Call(ast.Attribute(attr="DEFINE_bool" | "DEFINE_boolean")):
                    values = [*node.args, *(keyword.value for keyword in node.keywords)]
                    if [getattr(value, "value", None) for value in values[:2]] == [flag, True]:
                        return True
    return False


@rule.call(
    f"{_TPU}.TPUEstimator",
    reference="support.TPUEstimator",
    parameters="model_fn, model_dir, config, params, use_tpu, train_batch_size, eval_batch_size, "
    "predict_batch_size, *, batch_axis, eval_on_tpu, export_to_tpu",
)
def estimator(call: Call) -> Value:
    if _is_on_by_default(call):
        raise call.refuse(
            "This trains on a TPU. Make `use_tpu` false, or false by default, and convert again. "
            "The converted program can use `tf.distribute.TPUStrategy`."
        )
    call.drop("batch_axis", "eval_on_tpu", "export_to_tpu")
    return estimators.estimator(call, added_params=("batch_size", "use_tpu"))


@rule.call(
    f"{_TPU}.RunConfig",
    reference="support.RunConfig",
    parameters="tpu_config, evaluation_master, master, cluster, *, model_dir, tf_random_seed, "
    "save_summary_steps, save_checkpoints_steps, save_checkpoints_secs, session_config, "
    "keep_checkpoint_max, keep_checkpoint_every_n_hours, log_step_count_steps",
)
def run_config(call: Call) -> Value:
    call.drop("tpu_config", "evaluation_master", "master", "cluster")
    return estimators.run_config(call)


@rule.call(
    f"{_TPU}.TPUConfig",
    "tf.contrib.cluster_resolver.TPUClusterResolver",
    parameters="*args, **kwargs",
)
def tpu_setting(call: Call) -> Value:
    call.remove()
    return call.handle("TPUSetting", stays_in_project=True)


@rule.call(_RESOLVER, parameters="*args, **kwargs", reference=_RESOLVER)
def resolver(call: Call) -> Value:
    """TF2 code gives it to a strategy, and keeps it."""
    return tpu_setting(call) if call.builds_graph else call.opaque()


@rule.attribute(
    *(
        f"{_TPU}.InputPipelineConfig.{name}"
        for name in ("PER_SHARD_V1", "PER_HOST_V1", "PER_HOST_V2", "BROADCAST")
    ),
    reference="None",
)
def input_pipeline(call: Call) -> Value:
    return call.handle("TPUSetting", stays_in_project=True)


@rule.call(_CROSS_SHARD, parameters="opt")
def cross_shard(call: Call) -> Value | None:
    call.replace("{opt}")
    return call["opt"]


@rule.check
def remove_idle_wrapping(program: Program) -> None:
    """`if use_tpu: optimizer = CrossShardOptimizer(optimizer)` has nothing left to do."""
    calls = {c.site.node: c for c in program.trace.calls if c.name == _CROSS_SHARD}
    for node, call in calls.items():
        editor = program.editor(call.site.frame)
        match block := editor.parents[call.site.action.statement]:
            case ast.If(test, [ast.Assign([target], value)], []) if value is node and is_path(test):
                if ast.unparse(target) == call.source_text("opt"):
                    editor.remove(block)


@rule.call("tf.train.Scaffold", parameters="")
def empty_scaffold(call: Call) -> None:
    """What a `scaffold_fn` returns once it has called `init_from_checkpoint`."""
    call.remove()


def _metrics(call: Call, given: Value) -> Value:
    if given == NONE:
        return NONE
    if not isinstance(given, Container) or len(pair := call.items(given).known) != 2:
        raise call.refuse("Write `eval_metrics` as a pair: a function, and its tensors.")
    function, tensors = pair
    if getattr(tensors, "kind", "") == "dict":
        named = {str(getattr(e.key, "value", "")): e.value for e in entries_of(tensors)}
        return call.invoke(function, **named)
    return call.invoke(function, *call.items(tensors).every())


@rule.support({f"{_TPU}.TPUEstimatorSpec": "tpu_estimator_spec"})
def spec(call: Call) -> Value:
    for function in options(call["scaffold_fn"] or NONE):
        if function != NONE:
            call.invoke(function)
    metrics = either(_metrics(call, given) for given in options(call["eval_metrics"] or NONE))
    return estimators.spec(call, eval_metric_ops=metrics)

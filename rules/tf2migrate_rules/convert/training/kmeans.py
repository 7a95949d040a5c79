"""`tf.contrib.factorization.KMeans`."""

import ast

from tf2migrate.rule import (
    NONE,
    Call,
    Example,
    Node,
    Program,
    Role,
    Rule,
    Trait,
    Value,
    View,
    is_path,
)
from tf2migrate_rules.convert.simplifying import (
    apply_simplifications,
    editor_at,
    give_up,
    keywords,
    name_for,
    simplify,
    surround,
    written,
)
from tf2migrate_rules.convert.variables.store_use import some_variable, uses_store

rule = Rule(
    "k-means",
    "The ops of `training_graph()` become methods of the support file's KMeans.",
    """
    Only random initial centers, and one step for each iteration, are converted. With mini-batches,
    TF1's step size depended on a race between two ops; the port always takes the usual outcome.
    """,
    examples=[
        Example(
            """
            import tensorflow as tf

            rows = tf.placeholder(tf.float32, [None, 1])
            kmeans = tf.contrib.factorization.KMeans(rows, 2)
            _, _, scores, _, start, train = kmeans.training_graph()
            with tf.Session() as sess:
                sess.run(tf.global_variables_initializer())
                sess.run(start, {rows: [[0.0], [9.0]]})
                for _ in range(2):
                    print(sess.run([train, scores], {rows: [[1.0], [2.0], [7.0]]})[1][0])
            """,
            """
            import tensorflow as tf
            from tf2_support import Input, KMeans, build, build_update, run_step

            rows = Input(tf.float32, [None, 1])
            kmeans = KMeans(rows.shape[1], num_clusters=2)
            kmeans_distances, kmeans_clusters, kmeans_least = build(kmeans.nearest, rows)


            def run_kmeans_start(rows):
                kmeans.initialize(rows)


            kmeans_start = build_update(run_kmeans_start, rows)


            def run_kmeans_update(rows, kmeans_clusters):
                kmeans.update(rows, kmeans_clusters)


            kmeans_update = build_update(run_kmeans_update, rows, kmeans_clusters)
            _, _, scores, _, start, train = ((kmeans_distances,), (kmeans_clusters,), (kmeans_least,), kmeans.initialized, kmeans_start, kmeans_update)
            run_step(start, {rows: [[0.0], [9.0]]})
            for _ in range(2):
                print(run_step([train, scores], {rows: [[1.0], [2.0], [7.0]]})[1][0])
            """,  # noqa: E501
        )
    ],
)
rule.check(apply_simplifications)

_SETTINGS = ["num_clusters", "distance_metric", "use_mini_batch", "random_seed"]
_PARTS = ("distances", "clusters", "least", "start", "update")


@rule.call(
    "tf.contrib.factorization.KMeans",
    parameters="inputs, num_clusters, initial_clusters, distance_metric, use_mini_batch, "
    "mini_batch_steps_per_iteration, random_seed",
)
def kmeans(call: Call) -> Value:
    if (
        call.constant("initial_clusters", "random") != "random"
        or call.constant("mini_batch_steps_per_iteration", 1) != 1
        or not (isinstance(call["inputs"], Node) and is_path(written(call, "inputs")))
    ):
        raise give_up(
            call,
            "Only k-means of one named tensor from random centers is rewritten. Use "
            "scikit-learn's KMeans or MiniBatchKMeans.",
        )
    simplify(call, _write_construction)
    return call.handle("ContribKMeans")


def _write_construction(program: Program, call: Call) -> None:
    editor = editor_at(program, call.site)

    def text(view: View) -> str:
        given = [f"{call.source_text('inputs')}.shape[1]", *keywords(editor, call, _SETTINGS, view)]
        return editor.code("support.KMeans(") + ", ".join(given) + ")"

    editor.replace(call.site.node, text)


@rule.call("ContribKMeans.training_graph", parameters="")
def training_graph(call: Call) -> Value:
    made = call.owner.call
    rows, owner = name_for(call, made["inputs"] or NONE), written(call, "self")
    if not rows or not is_path(owner) or made.site.frame is not call.site.frame:
        raise give_up(call, "Give the KMeans a name, and call `training_graph` beside it.")

    def write(program: Program, _: Call) -> None:
        editor, model = editor_at(program, call.site), ast.unparse(owner)
        distances, clusters, least, start, update = (editor.fresh(f"kmeans_{p}") for p in _PARTS)
        lines = [
            f"{distances}, {clusters}, {least} = {model}.nearest({rows})",
            f"{start} = {model}.initialize({rows})",
            f"{update} = {model}.update({rows}, {clusters})",
        ]
        surround(editor, call.site.action.statement, before=lambda _: lines)
        results = f"({distances},), ({clusters},), ({least},), {model}.initialized"
        editor.replace(call.site.node, f"({results}, {start}, {update})")

    simplify(call, write)
    results = [call.tuple_of([call.tensor(inputs=[made["inputs"]])]) for _ in range(3)]
    return call.tuple_of([*results, some_variable(call), *(call.node(Role.OP) for _ in range(2))])


@rule.call("tf2_support.KMeans", reference="support.KMeans")
def converted(call: Call) -> Value:
    uses_store(call)
    call.does_setup = call.splits_function = True
    return call.handle("KMeans")


@rule.call("KMeans.nearest", parameters="rows")
def nearest(call: Call) -> Value:
    return call.tuple_of([call.tensor(Trait.VARYING) for _ in range(3)])


@rule.call("KMeans.initialize", "KMeans.update")
def update(call: Call) -> Value:
    return call.node(Role.OP, Trait.EFFECT | Trait.VARYING)


@rule.attribute("KMeans.initialized")
def initialized(call: Call) -> Value:
    return some_variable(call, may_be_untrainable=True)

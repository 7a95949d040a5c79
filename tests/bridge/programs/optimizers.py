import numpy as np
import tensorflow as tf

opt = tf.contrib.opt
makers = {
    "lazy": lambda: opt.LazyAdamOptimizer(0.1),
    "nadam": lambda: opt.NadamOptimizer(0.1),
    "adamax": lambda: opt.AdaMaxOptimizer(0.1),
    "adamw": lambda: opt.AdamWOptimizer(0.05, 0.1),
    "momentumw": lambda: opt.MomentumWOptimizer(0.05, 0.1, 0.9),
    "averaged": lambda: opt.MovingAverageOptimizer(tf.train.AdagradOptimizer(0.1), 0.5),
}
rows, steps = tf.placeholder(tf.int32, [None]), []
for name, make in makers.items():
    with tf.variable_scope(name, use_resource=name != "lazy"):
        table = tf.get_variable("table", initializer=[[1.0], [-2.0], [3.0]])
        scale = tf.get_variable("scale", initializer=[0.5, 2.0])
        optimizer = make()
        loss = tf.reduce_sum(tf.gather(table, rows) ** 2) + tf.reduce_sum(scale**3)
        pairs = optimizer.compute_gradients(loss, [table, scale])
        with tf.control_dependencies([tf.convert_to_tensor(g) for g, _ in pairs]):
            steps.append(optimizer.apply_gradients(pairs))

point = tf.Variable([3.0, 3.0], name="point", dtype=tf.float64)
distance = tf.reduce_sum((point - [1, -2]) ** 2)
bounded = opt.ScipyOptimizerInterface(distance, [point], var_to_bounds={point: (-1, np.inf)})
on_line = opt.ScipyOptimizerInterface(distance, [point], [point[0] - point[1]], method="SLSQP")

with tf.Session() as session:
    session.run(tf.global_variables_initializer())
    for chosen in ([0, 1, 1], [2], [0]):
        session.run(steps, {rows: chosen})
    for variable in tf.global_variables():
        print(variable.op.name, *np.ravel(session.run(variable)))
    path = optimizer.swapping_saver().save(session, "./swapped", write_meta_graph=False)
    print(*tf.contrib.framework.load_variable(path, "averaged/scale"))
    for solver in (bounded, on_line):
        solver.minimize(session)
        print(*session.run(point).round(3))

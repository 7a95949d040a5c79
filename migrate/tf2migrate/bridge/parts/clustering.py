"""contrib.factorization's KMeans, with its race settled as in converted programs."""

from typing import Any

import tensorflow as tf

from tf2migrate.bridge.parts.namespaces import private, v1


class OrderedKMeans(private("ops.clustering_ops").KMeans):  # type: ignore[misc]
    def _mini_batch_training_op(
        self, inputs: Any, assignments: Any, centers: Any, totals: Any
    ) -> Any:
        """1.15 read the totals before or after it added a batch. This reads them after."""
        size, moves = tf.shape(centers)[0], []
        for rows, clusters in zip(inputs, assignments, strict=True):
            sums = tf.math.unsorted_segment_sum(rows, clusters, size)
            counts = tf.math.unsorted_segment_sum(tf.ones_like(clusters, tf.int64), clusters, size)
            new = tf.cast(counts[:, None], rows.dtype)
            seen = tf.cast(v1.assign_add(totals, counts)[:, None], rows.dtype)
            step = tf.math.divide_no_nan(sums - new * centers, seen + new)
            moves.append(v1.assign_add(centers, step))
        return tf.group(moves)

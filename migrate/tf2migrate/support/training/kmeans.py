"""K-means clustering with the arithmetic and the variable names of tf.contrib.factorization."""

from typing import Any

import tensorflow as tf

from tf2migrate.support.variables.store import store


class KMeans:
    """Clusters rows of `width` floats, by "squared_euclidean" or "cosine" distance."""

    def __init__(
        self,
        width: int,
        num_clusters: int,
        distance_metric: str = "squared_euclidean",
        use_mini_batch: bool = False,
        random_seed: int = 0,
    ) -> None:
        if distance_metric not in ("squared_euclidean", "cosine"):
            raise ValueError(f"Unsupported distance metric {distance_metric!r}")
        self.size, self.seed = num_clusters, random_seed
        self.is_cosine = distance_metric == "cosine"
        self.centers = store.variable(tf.zeros([num_clusters, width]), name="clusters")
        self.initialized = store.variable(False, trainable=False, name="initialized")
        self.counts = store.variable(tf.ones([num_clusters], tf.int64)) if use_mini_batch else None

    def _scaled(self, rows: Any) -> Any:
        return tf.math.l2_normalize(rows, 1) if self.is_cosine else tf.convert_to_tensor(rows)

    def initialize(self, rows: Any) -> None:
        """Start from random rows, unless there are centers already."""
        count = tf.shape(rows, tf.int64)[0]
        tf.debugging.assert_greater_equal(count, tf.cast(self.size, tf.int64), "Too few rows")
        picks = tf.random.uniform([self.size], 0, count, tf.int64, self.seed)
        picks = tf.where(count == self.size, tf.range(self.size, dtype=tf.int64), picks)
        chosen = self._scaled(tf.gather(rows, picks))
        self.centers.assign(tf.where(self.initialized, self.centers, chosen))
        self.initialized.assign(True)

    def nearest(self, rows: Any) -> tuple[Any, Any, Any]:
        """Each row's distances to all centers, its nearest center, and the distance to that."""
        rows, centers = self._scaled(rows), self._scaled(self.centers)
        products = tf.matmul(rows, centers, transpose_b=True)
        lengths = tf.reduce_sum(rows**2, 1, keepdims=True) + tf.reduce_sum(centers**2, 1)
        squares = lengths - 2 * products
        least = tf.reduce_min(squares, 1)
        if self.is_cosine:
            return 1 - products, tf.argmin(squares, 1), least / 2
        return squares, tf.argmin(squares, 1), least

    def update(self, rows: Any, clusters: Any) -> None:
        """Move each center to the mean of its rows; with mini-batches, ever less of the way."""
        sums = tf.math.unsorted_segment_sum(self._scaled(rows), clusters, self.size)
        counts = tf.math.unsorted_segment_sum(tf.ones_like(clusters), clusters, self.size)
        new = tf.cast(counts[:, None], tf.float32)
        if self.counts is None:
            self.centers.assign(self._scaled(sums / (new + 1e-6)))
        else:
            seen = tf.cast(self.counts.assign_add(counts)[:, None], tf.float32)
            # TF1 read the counts while it added to them, and so mostly counted a batch twice.
            self.centers.assign_add((sums - new * self.centers) / (seen + new))

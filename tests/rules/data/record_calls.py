"""Sample TF1 calls. Run under TensorFlow 1.15, this records their values in calls.json."""

import json
from pathlib import Path

import numpy as np
import tensorflow as tf

RECORD = Path(__file__).with_name("calls.json")
REDUCTIONS = ["logsumexp", "max", "mean", "min", "prod", "sum"]
CALLS = [f"reduce_{name}(m, reduction_indices=1, keep_dims=True)" for name in REDUCTIONS]
CALLS += """
reduce_all(m > 0, 0, None, "all")
reduce_any(m > 0, reduction_indices=[1])
reduce_sum(m, None, None, None, 0)
reduce_join([["a", "b"], ["c", "d"]], 1, True, "-")
argmax(m, 1, "best", None, tf.int32)
argmin(m, dimension=1)
arg_max(m, 1)
arg_min(m, 0)
boolean_mask(m, [True, False, True, True], "kept", 1)
confusion_matrix([0, 1, 2], [1, 1, 2], 3, tf.float32, None, [1.0, 2.0, 3.0])
constant(2, tf.float32, [2, 2], "two", False)
convert_to_tensor([1, 2], None, "pair", tf.float32)
count_nonzero(input_tensor=m > 0, reduction_indices=1)
bincount([1, 1, 3], None, 5)
expand_dims(m, dim=1)
floor_div(m, 0.3)
gather(m, [2, 0], None, "picked", 1)
gather_nd(m, [[1], [0], [3]], "picked", 1)
matmul(m, m, False, True, False, False, False, False, "product")
matrix_diag(m)
matrix_diag_part(m)
norm(m, 1, 1, keep_dims=True)
ones_like(tensor=m, dtype=tf.int32, optimize=False)
zeros_like(m, None, None, True)
pad(m, [[1, 0], [0, 1]], "CONSTANT", "padded", 7)
reverse_sequence(m, [1, 2, 4], seq_dim=1, batch_dim=0)
scalar_mul(2.0, m)
scatter_nd([[1], [1]], [2.0, 3.0], [3], "spread")
shape(m, "dims", tf.int64)
size(m, "count")
squeeze(m[None, :, None], squeeze_dims=[0])
transpose(m, [1, 0], "turned")
tuple([m, m], "both")
to_float([1, 2])
to_double(m)
to_int32(m * 5, "whole")
to_int64(m * 5)
map_fn(lambda row: tf.size(row), m, tf.int32)
scan(lambda total, row: total + row, m, reverse=True)
foldl(lambda total, row: total * 2 + row, m)
foldr(lambda total, row: total * 2 + row, m)
decode_csv(["1,x"], [[0], [5]], ",", True, "fields", "x")
decode_raw(bytes="abcd", out_type=tf.uint8)
string_to_number(string_tensor=["1.5"])
string_to_hash_bucket(string_tensor=["a", "b"], num_buckets=7)
strings.length(["ab"], "length")
substr(["hello"], 1, 3, "part")
verify_tensor_all_finite(t=m, msg="finite")
extract_image_patches(image, ksizes=two, strides=two, rates=one, padding="VALID")
space_to_depth(image, 2, "blocks")
depth_to_space(tf.tile(image, [1, 1, 1, 2]), 2, "blocks")
batch_to_space_nd(tf.reshape(m, [4, 3, 1]), [2], [[0, 0]])
image.crop_and_resize(image, [[0.0, 0.1, 0.9, 1.0]], box_ind=[0], crop_size=[2, 2])
nn.avg_pool(value=image, ksize=two, strides=two, padding="SAME")
nn.max_pool(value=image, ksize=two, strides=two, padding="VALID")
nn.max_pool_with_argmax(image, two, two, "SAME", Targmax=tf.int64)
nn.pool(image, [2, 2], "AVG", "VALID", [2, 2])
nn.conv1d(image[0], kernel[0], 2, "SAME", True)
nn.conv2d(image, filter=kernel, strides=two, padding="SAME", use_cudnn_on_gpu=False)
nn.conv2d(image, kernel, one, "VALID", True, "NHWC", two)
nn.conv3d(image[None], filter=kernel[None], strides=[1] * 5, padding="VALID")
nn.conv2d_transpose(value=image[:, :2, :2], filter=kernel, output_shape=[1, 4, 4, 2], strides=two)
nn.convolution(image, kernel, "VALID", None, [2, 2])
nn.depthwise_conv2d(image, kernel, one, "VALID", [2, 2])
nn.separable_conv2d(image, kernel, tf.reshape(kernel, [1, 1, 4, 4]), one, "VALID", [2, 2])
nn.dilation2d(image, kernel[0], two, one, "SAME")
nn.erosion2d(image, kernel[0], two, one, "SAME")
nn.batch_norm_with_global_normalization(image, m[0, :2], m[0, 1:3] + 2, 3.0, 5.0, 0.1, True)
nn.crelu(m, "both", 0)
nn.swish(m)
nn.top_k(m, 2, True, "top")
nn.moments(m, [0], None, "moments", True)
nn.weighted_moments(m, [1], m * m, keep_dims=True)
nn.softmax(m, dim=0)
nn.log_softmax(m, 0)
nn.l2_normalize(m, dim=1)
nn.in_top_k(m, [0, 1, 2], 2)
nn.embedding_lookup(m, [2, 2, 0], "mod", "rows", True, 0.5)
nn.embedding_lookup_sparse(m, ids, None)
nn.embedding_lookup_sparse(m, ids, None, "mod", None, "sum")
nn.safe_embedding_lookup_sparse(m, ids)
nn.nce_loss(m, m[:, 0], labels, m, 2, 3, sampled_values=sampled, partition_strategy="div")
nn.sampled_softmax_loss(m, m[:, 0], labels, m, 2, 3, 1, sampled, True, "mod", "loss")
nn.sigmoid_cross_entropy_with_logits(labels=m * m, logits=m)
nn.sparse_softmax_cross_entropy_with_logits(labels=[0, 3, 1], logits=m)
nn.softmax_cross_entropy_with_logits_v2(m * m, m, dim=0)
nn.weighted_cross_entropy_with_logits(targets=m * m, logits=m, pos_weight=2.0)
sparse_add(ids, ids, thresh=3)
sparse_concat(sp_inputs=[ids, ids], axis=None, concat_dim=1)
sparse_split(sp_input=ids, num_split=2, axis=1)
sparse_reduce_max(ids, reduction_axes=1)
sparse_reduce_sum(ids, 1, keep_dims=True)
sparse_reduce_sum_sparse(ids, 1)
sparse_segment_mean(m, [0, 2], [0, 0], "means", 2)
gfile.Exists(filename=".")
gfile.IsDirectory(dirname=".")
""".strip().splitlines()


def operands():
    def waves(*shape):
        return tf.constant(np.sin(np.arange(np.prod(shape)) * 2.0).reshape(shape), tf.float32)

    return {
        "tf": tf,
        "m": waves(3, 4),
        "image": waves(1, 4, 4, 2),
        "kernel": waves(2, 2, 2, 2),
        "one": [1, 1, 1, 1],
        "two": [1, 2, 2, 1],
        "ids": tf.SparseTensor([[0, 0], [0, 1], [1, 1]], tf.constant([2, 1, 2], tf.int64), [2, 2]),
        "labels": tf.constant([[0], [2], [1]], tf.int64),
        "sampled": (tf.constant([0, 1], tf.int64), tf.fill([3, 1], 0.5), tf.fill([2], 0.25)),
    }


def dense_parts(result):
    return [
        tf.sparse.to_dense(part) if isinstance(part, tf.SparseTensor) else tf.identity(part)
        for part in tf.nest.flatten(result)
    ]


def plain(array):
    array = np.asarray(array)
    if array.dtype.kind in "OS":
        return ["string", array.astype(str).tolist()]
    rounded = array.astype(float).round(6) if array.dtype.kind == "f" else array
    return [array.dtype.name, rounded.tolist()]


def main():
    results = {call: dense_parts(eval("tf." + call, operands())) for call in CALLS}
    with tf.Session() as session:
        values = session.run(results)
    rows = [f"{json.dumps(c)}: {json.dumps([plain(v) for v in values[c]])}" for c in CALLS]
    RECORD.write_text("{\n" + ",\n".join(rows) + "\n}\n")


if __name__ == "__main__":
    main()

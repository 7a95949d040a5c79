"""The reviewed pairs: a TF2 function that computes the same once the arguments are moved."""


def pair(v2=None, *, rename="", drop="", defaults=None, single="", caveat=""):
    """`v2` defaults to the same name; `rename` is written "old:new old:new"."""
    return {
        "v2": v2,
        "rename": dict(item.split(":") for item in rename.split()),
        "drop": drop.split(),
        "defaults": defaults or {},
        "single": single.split(),
        "caveat": caveat,
    }


KEEP = "keep_dims:keepdims"
REDUCE = KEEP + " reduction_indices:axis"
NO_CUDNN = "use_cudnn_on_gpu"
ITERATORS = "TF2 datasets lack make_*_iterator, output_types, output_shapes and output_classes"

# One name stands for all public aliases of its object.
CONVERSIONS = {
    **{
        f"tf.{name}": pair()
        for name in """pad linalg.diag linalg.diag_part scan foldl foldr size shape gather gather_nd
        nn.crelu nn.swish math.bincount transpose io.decode_csv scalar_mul boolean_mask tuple
        io.parse_example io.parse_single_example nn.depth_to_space nn.space_to_depth
        strings.length strings.substr math.confusion_matrix io.serialize_sparse random.poisson
        io.serialize_many_sparse sparse.segment_sum sparse.segment_mean sparse.segment_sqrt_n
        math.in_top_k nn.sigmoid_cross_entropy_with_logits debugging.assert_type
        nn.sparse_softmax_cross_entropy_with_logits debugging.assert_scalar
        debugging.assert_integer data.experimental.Counter data.experimental.make_csv_dataset
        data.experimental.choose_from_datasets data.experimental.sample_from_datasets""".split()
    },
    **{
        f"tf.reduce_{name}": pair(rename=REDUCE)
        for name in "all any logsumexp max mean min prod sum".split()
    },
    **{
        f"tf.debugging.assert_{name}": pair(drop="data")
        for name in """equal greater greater_equal less less_equal near negative non_negative
        non_positive none_equal positive""".split()
    },
    **{
        f"tf.debugging.assert_{name}": pair(drop="data summarize")
        for name in ("rank", "rank_at_least", "rank_in")
    },
    **{
        f"tf.to_{name}": pair("tf.cast", defaults={"dtype": f"tf.{dtype}"})
        for name, dtype in {
            "float": "float32",
            "double": "float64",
            "int32": "int32",
            "int64": "int64",
            "bfloat16": "bfloat16",
            "complex64": "complex64",
            "complex128": "complex128",
        }.items()
    },
    **{
        f"tf.data.{name}": pair(caveat=ITERATORS)
        for name in """Dataset TFRecordDataset TextLineDataset FixedLengthRecordDataset
        experimental.CsvDataset""".split()
    },
    "tf.argmax": pair(rename="dimension:axis"),
    "tf.argmin": pair(rename="dimension:axis"),
    "tf.arg_max": pair("tf.argmax", rename="dimension:axis"),
    "tf.arg_min": pair("tf.argmin", rename="dimension:axis"),
    "tf.batch_to_space_nd": pair("tf.batch_to_space"),
    "tf.constant": pair(
        drop="verify_shape", caveat="TF2 does not pad a list that is shorter than `shape`"
    ),
    "tf.convert_to_tensor": pair(rename="preferred_dtype:dtype_hint"),
    "tf.count_nonzero": pair(rename=REDUCE + " input_tensor:input"),
    "tf.device": pair(
        rename="device_name_or_function:device_name", caveat="TF2 takes no device function"
    ),
    "tf.expand_dims": pair(rename="dim:axis"),
    "tf.floor_div": pair("tf.math.floordiv"),
    "tf.map_fn": pair(rename="dtype:fn_output_signature"),
    "tf.multinomial": pair("tf.random.categorical", rename="output_dtype:dtype"),
    "tf.norm": pair(rename=KEEP),
    "tf.ones_like": pair(rename="tensor:input", drop="optimize"),
    "tf.zeros_like": pair(rename="tensor:input", drop="optimize"),
    "tf.reduce_join": pair(rename=REDUCE),
    "tf.reverse_sequence": pair(rename="seq_dim:seq_axis batch_dim:batch_axis"),
    "tf.squeeze": pair(rename="squeeze_dims:axis"),
    "tf.substr": pair("tf.strings.substr"),
    "tf.verify_tensor_all_finite": pair(rename="t:x msg:message"),
    "tf.decode_raw": pair(rename="bytes:input_bytes"),
    "tf.string_to_number": pair(rename="string_tensor:input"),
    "tf.string_to_hash_bucket": pair(rename="string_tensor:input"),
    "tf.extract_image_patches": pair("tf.image.extract_patches", rename="ksizes:sizes"),
    "tf.image.crop_and_resize": pair(rename="box_ind:box_indices"),
    "tf.image.draw_bounding_boxes": pair(defaults={"colors": "None"}),
    "tf.image.sample_distorted_bounding_box": pair(),
    "tf.image.ResizeMethod": pair(caveat="the members are strings in TF2, and were integers"),
    "tf.nn.avg_pool": pair("tf.nn.avg_pool2d", rename="value:input"),
    "tf.nn.max_pool": pair("tf.nn.max_pool2d", rename="value:input"),
    "tf.nn.max_pool_with_argmax": pair(rename="Targmax:output_dtype"),
    "tf.nn.pool": pair(rename="dilation_rate:dilations"),
    "tf.nn.conv1d": pair(rename="value:input", drop=NO_CUDNN),
    "tf.nn.conv2d": pair(rename="filter:filters", drop=NO_CUDNN),
    "tf.nn.conv3d": pair(rename="filter:filters"),
    "tf.nn.conv2d_transpose": pair(rename="value:input filter:filters"),
    "tf.nn.conv3d_transpose": pair(rename="value:input filter:filters"),
    "tf.nn.convolution": pair(rename="filter:filters dilation_rate:dilations"),
    "tf.nn.depthwise_conv2d": pair(rename="rate:dilations"),
    "tf.nn.separable_conv2d": pair(rename="rate:dilations"),
    "tf.nn.dilation2d": pair(
        rename="filter:filters rates:dilations", defaults={"data_format": '"NHWC"'}
    ),
    "tf.nn.erosion2d": pair(
        rename="kernel:filters rates:dilations", defaults={"data_format": '"NHWC"'}
    ),
    "tf.nn.batch_norm_with_global_normalization": pair(rename="t:input m:mean v:variance"),
    "tf.nn.moments": pair(rename=KEEP),
    "tf.nn.weighted_moments": pair(rename=KEEP),
    "tf.nn.sufficient_statistics": pair(rename=KEEP),
    "tf.nn.softmax": pair(rename="dim:axis"),
    "tf.nn.log_softmax": pair(rename="dim:axis"),
    "tf.nn.l2_normalize": pair(rename="dim:axis"),
    "tf.nn.softmax_cross_entropy_with_logits_v2": pair(
        "tf.nn.softmax_cross_entropy_with_logits", rename="dim:axis"
    ),
    "tf.nn.weighted_cross_entropy_with_logits": pair(rename="targets:labels"),
    # TF1 spread ids over a list of shards by "mod", TF2 by "div": only one whole table is alike.
    "tf.nn.embedding_lookup": pair(drop="partition_strategy validate_indices", single="params"),
    "tf.nn.embedding_lookup_sparse": pair(drop="partition_strategy", single="params"),
    "tf.nn.safe_embedding_lookup_sparse": pair(
        drop="partition_strategy", single="embedding_weights"
    ),
    "tf.nn.nce_loss": pair(drop="partition_strategy", single="weights biases"),
    "tf.nn.sampled_softmax_loss": pair(drop="partition_strategy", single="weights biases"),
    "tf.sparse.add": pair(rename="thresh:threshold"),
    "tf.sparse.concat": pair(rename="concat_dim:axis expand_nonconcat_dim:expand_nonconcat_dims"),
    "tf.sparse.split": pair(rename="split_dim:axis"),
    "tf.sparse.reduce_max": pair(rename=KEEP + " reduction_axes:axis"),
    "tf.sparse.reduce_sum": pair(rename=KEEP + " reduction_axes:axis"),
    "tf.sparse.reduce_sum_sparse": pair(
        "tf.sparse.reduce_sum",
        rename=KEEP + " reduction_axes:axis",
        defaults={"output_is_sparse": "True"},
    ),
    "tf.gfile.Copy": pair("tf.io.gfile.copy", rename="oldpath:src newpath:dst"),
    "tf.gfile.DeleteRecursively": pair("tf.io.gfile.rmtree", rename="dirname:path"),
    "tf.gfile.Exists": pair("tf.io.gfile.exists", rename="filename:path"),
    "tf.gfile.FastGFile": pair("tf.io.gfile.GFile"),
    "tf.gfile.Glob": pair("tf.io.gfile.glob", rename="filename:pattern"),
    "tf.gfile.IsDirectory": pair("tf.io.gfile.isdir", rename="dirname:path"),
    "tf.gfile.ListDirectory": pair("tf.io.gfile.listdir", rename="dirname:path"),
    "tf.gfile.MakeDirs": pair("tf.io.gfile.makedirs", rename="dirname:path"),
    "tf.gfile.MkDir": pair("tf.io.gfile.mkdir", rename="dirname:path"),
    "tf.gfile.Remove": pair("tf.io.gfile.remove", rename="filename:path"),
    "tf.gfile.Rename": pair("tf.io.gfile.rename", rename="oldname:src newname:dst"),
    "tf.gfile.Stat": pair("tf.io.gfile.stat", rename="filename:path"),
    "tf.gfile.Walk": pair("tf.io.gfile.walk", rename="in_order:topdown"),
    "tf.train.NewCheckpointReader": pair(
        "tf.train.load_checkpoint", rename="filepattern:ckpt_dir_or_file"
    ),
}

# TF2 still has these very objects, but they do not belong in a native program.
UNSOUND = r"""tf\.(Graph|import_graph_def|graph_util\.import_graph_def|function|(app\.)?flags\..*
    |raw_ops\.(Placeholder.*|Variable|VariableV2|Switch|Merge|Enter|Exit|NextIteration|LoopCond)
    |train\.ExponentialMovingAverage|OptionalSpec
    |.*set_loop_options|.*create_rng_state|.*set_virtual_device_configuration)"""

"""What a TF1 function returns and does: reviewed patterns, then op definitions and docstrings."""

import re

# Each pattern is matched against the names of a function without "tf.". The first match wins.
RETURNS = {
    "unknown": r"""cond case switch_case while_loop map_fn vectorized_map scan fold[lr] py_func
        py_function numpy_function nest\.(map_structure|pack_sequence_as|flatten) ragged\..*
        sparse\.(add|mask) convert_to_tensor_or_.* get_variable get_local_variable
        strings\.(split|bytes_split|ngrams|unicode_(split|decode).*) string_split
        feature_column\..* tpu\..* xla\..* lite\..* data\..* distribute\..* autograph\..*
        train\.(.*batch(_join)?|.*producer|.*global_step) initializers\.(he|lecun)_.*
        custom_gradient recompute_grad grad_pass_through function wrap_function make_template
        get_session_.* delete_session_tensor no_regularizer saved_model\..*""",
    "python": r"""(io\.)?gfile\..* nest\..* logging\..* (app\.)?flags\..* app\.run config\..*
        test\..* sysconfig\..* resource_loader\..* profiler\..* errors\..* (en|dis)able_.*
        .*_enabled executing_eagerly is_tensor as_dtype dimension_.* get_static_value get_seed
        get_logger make_ndarray make_tensor_proto is_numeric_tensor broadcast_static_shape
        train\.(latest_checkpoint|get_checkpoint_.*|checkpoint_exists|list_variables|write_graph)
        train\.(load_checkpoint|load_variable|NewCheckpointReader|summary_iterator)
        train\.(checkpoints_iterator|remove_checkpoint|update_checkpoint_state)
        io\.tf_record_iterator load_.*library debugging\.[gs]et_log_device_placement""",
    "op": r"""group no_op print Assert debugging\.assert_(?!all_finite|same_float|proper).*
        .*_initializer initialize_.*""",
    "sparse": r"""sparse\.(concat|cross|cross_hashed|expand_dims|eye|from_dense|maximum|merge)
        sparse\.(minimum|placeholder|reduce_.*_sparse|reorder|reset_shape|reshape|retain|slice)
        sparse\.(softmax|to_indicator_sparse|transpose) sets\.(difference|intersection|union)
        io\.deserialize_many_sparse""",
    "tensors": r"""split unstack meshgrid tuple gradients hessians shape_n identity_n unique.*
        setdiff1d clip_by_global_norm dynamic_partition required_space_to_batch_paddings
        nn\.(top_k|moments|weighted_moments|normalize_moments|sufficient_statistics|.*_sampler)
        nn\.(.*rnn|fused_batch_norm|ctc_.*decoder.*|fractional_.*|max_pool_with_argmax)
        nn\.(compute_accidental_hits|ctc_unique_labels|collapse_repeated) metrics\..*
        linalg\.(svd|eigh|normalize) io\.(decode_csv|parse_.*example) sparse\.split
        sparse\.fill_empty_rows image\.(image_gradients|sample_distorted_bounding_box)
        image\.(non_max_suppression_(padded|with_scores)|combined_non_max_suppression)
        quantization\.quantize quantize_v2 losses\.get_(regularization_)?losses""",
    "tensor": r"""math\..* linalg\.(?!Linear).* signal\.(?!inverse_stft_window_fn).* image\..*
        nn\..* random\.(?!experimental|set_random_seed).* strings\..* bitwise\..* to_.*
        dtypes\.(cast|saturate_cast|complex) sparse\..* layers\.(?!experimental).*
        losses\.(?!add_loss).* train\.(.*_decay.*|piecewise_constant.*) div floor_div
        assign.* scatter_.* batch_.* space_to_.* sparse_to_dense placeholder.* Print
        constant convert_to_tensor zeros(_like)? ones(_like)? shape size rank reshape squeeze
        expand_dims concat stack parallel_stack gather(_nd)? transpose pad slice strided_slice
        one_hot range identity where(_v2)? boolean_mask sequence_mask reverse.* roll repeat
        sort argsort searchsorted clip_by_(value|norm|average_norm) edit_distance substr
        extract_image_patches histogram_fixed_width.* broadcast_dynamic_shape ensure_shape
        io\.(decode_raw|serialize_.*) debugging\.(assert_all_finite|is_.*ing) fingerprint
        summary\.(scalar|histogram|image|audio|text|merge) sets\.size""",
}
RANDOM = r"""random\.(?!stateless|experimental|set_random_seed|get_seed).* image\.random_.*
    (nn|layers)\.dropout nn\.(nce_loss|sampled_softmax_loss|fractional_.*) .*_candidate_sampler
    image\.sample_distorted_bounding_box train\.(noisy_linear_cosine_decay|.*shuffle_batch.*)
    raw_ops\.(Random.*|.*TruncatedNormal|Multinomial|.*CandidateSampler)"""
STATEFUL = r"""assign.* scatter_(?!nd$).* batch_scatter_update count_up_to [pP]rint Assert py_func
    py_function numpy_function debugging\.assert_(?!all_finite|same_float|proper).* metrics\..*
    train\.(.*batch(_join)?|.*producer|limit_epochs) io\.write_file timestamp"""
NO_GRADIENT = r"""arg_?(max|min) argsort round rint floor ceil sign floor_?div truncatediv shape
    shape_n size rank (not_)?equal (less|greater)(_equal)? logical_.* reduce_(all|any) one_hot
    is_(nan|inf|finite) count_nonzero zeros_like ones_like stop_gradient sequence_mask range
    to_int(32|64) nn\.(in_top_k|zero_fraction) multinomial random\.categorical searchsorted
    confusion_matrix bincount edit_distance strings\..* bitwise\..* py_func numpy_function
    histogram_fixed_width.* metrics\..* assign.* scatter_(?!nd$).*"""

# A docstring that names one tensor, and nothing that could be several.
ONE_TENSOR = re.compile(r"(An?|The) [\w` -]{0,30}\b[Tt]ensor\b")
SEVERAL = re.compile(r"(?i)list|tuple|dict|sparse|ragged|tensors|\bor\b|function|structure")


def matches(patterns, names):
    pattern = "|".join(patterns.split())
    return any(re.fullmatch(pattern, name.removeprefix("tf.")) for name in names)


def returns(names, entry):
    if entry["op"]:
        return entry["op"]["returns"]
    for result, patterns in RETURNS.items():
        if matches(patterns, names):
            return result
    single = ONE_TENSOR.match(entry["doc"]) and not SEVERAL.search(entry["doc"])
    return "tensor" if single else "unknown"


def behaviour(names, entry):
    """The table's fields about the function that has these names."""
    op = entry["op"] or {}
    random = matches(RANDOM, names)
    effects = op.get("stateful") or op.get("references") or matches(STATEFUL, names)
    flags = {
        "random": random,
        "stateful": effects and not random,
        "no_gradient": op.get("no_gradient") or matches(NO_GRADIENT, names),
    }
    return {"returns": returns(names, entry)} | {key: True for key in flags if flags[key]}

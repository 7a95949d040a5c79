"""Where the bridge gets the names that compat.v1 lacks.

Each object is listed under one of its names. tools/bridge_names finds its other names.
"""

_DISTRIBUTIONS = """
    ExpRelaxedOneHotCategorical MultivariateNormalDiag MultivariateNormalFullCovariance
    MultivariateNormalTriL OneHotCategorical Poisson RelaxedBernoulli RelaxedOneHotCategorical"""

# Module: what it holds of parts/ and support/. "a=b" is the expression `b` under the name `a`.
DEFINED = {
    "tensorflow.contrib.factorization": "KMeans=OrderedKMeans",
    "keras.backend": """
        batch_dot binary_crossentropy get_variable_shape=int_shape image_dim_ordering int_shape
        is_tensor=v1.is_tensor moving_average_update normalize_data_format set_image_dim_ordering
        slice=backend_slice""",
    "keras.initializers": """
        Orthogonal RandomNormal RandomUniform TruncatedNormal VarianceScaling
        glorot_normal=keras_glorot_normal glorot_uniform=keras_glorot_uniform
        he_normal=keras_he_normal he_uniform=keras_he_uniform lecun_normal=keras_lecun_normal
        lecun_uniform=keras_lecun_uniform""",
    "keras.wrappers.scikit_learn": "BaseWrapper KerasClassifier KerasRegressor",
    "tensorflow.config": "experimental_list_devices=list_device_names",
    "tensorflow.contrib.crf": "crf_decode crf_log_likelihood viterbi_decode",
    "tensorflow.contrib.cudnn_rnn": "CudnnCompatibleGRUCell CudnnCompatibleLSTMCell",
    "tensorflow.contrib.data": """
        batch_and_drop_remainder padded_batch_and_drop_remainder sloppy_interleave""",
    "tensorflow.contrib.distributions": "fill_triangular kl_divergence=any_kl_divergence percentile"
    + "".join(f" {name}=as_contrib_distribution({name})" for name in _DISTRIBUTIONS.split()),
    "tensorflow.contrib.eager": "Iterator=eager_iterator",
    "tensorflow.contrib.framework": "get_name_scope",
    "tensorflow.contrib.image": """
        angles_to_projective_transforms rotate=rotate_images transform=transform_images
        translate=translate_images""",
    "tensorflow.contrib.layers": "bow_encoder embed_sequence real_valued_column=RealValuedColumn",
    "tensorflow.contrib.learn": """
        DNNClassifier=ContribDNNClassifier DNNRegressor=ContribDNNRegressor
        Estimator=ContribEstimator MetricSpec=LearnMetricSpec ModeKeys=LearnModeKeys ModelFnOps
        RunConfig=learn_run_config SKCompat
        infer_real_valued_columns_from_input=infer_real_valued_columns""",
    "tensorflow.contrib.learn.preprocessing": "CategoricalVocabulary VocabularyProcessor",
    "tensorflow.contrib.learn.datasets.base": """
        Dataset=LabelledRows Datasets=Mnist load_csv_with_header load_csv_without_header
        maybe_download""",
    "tensorflow.contrib.learn.datasets.mnist": """
        DataSet dense_to_one_hot extract_images extract_labels read_data_sets""",
    "tensorflow.contrib.legacy_seq2seq": """
        attention_decoder basic_rnn_seq2seq embedding_attention_decoder embedding_attention_seq2seq
        embedding_rnn_decoder embedding_rnn_seq2seq model_with_buckets rnn_decoder
        sequence_loss=legacy_sequence_loss sequence_loss_by_example tied_rnn_seq2seq""",
    "tensorflow.contrib.legacy_seq2seq.python.ops.seq2seq": """
        _extract_argmax_and_embed=_embed_likeliest""",
    "tensorflow.contrib.lookup": """
        index_table_from_tensor=table_from_words
        index_to_string_table_from_tensor=table_to_words""",
    "tensorflow.contrib.opt": """
        AdaMaxOptimizer AdamWOptimizer DecoupledWeightDecayExtension LazyAdamOptimizer
        MomentumWOptimizer MovingAverageOptimizer NadamOptimizer ScipyOptimizerInterface
        extend_with_decoupled_weight_decay""",
    "tensorflow.contrib.predictor": "from_saved_model=SavedModelPredictor",
    "tensorflow.contrib.rnn": """
        AttentionCellWrapper Conv1DLSTMCell Conv2DLSTMCell Conv3DLSTMCell ConvLSTMCell
        EmbeddingWrapper GRUBlockCell GRUBlockCellV2 HighwayWrapper IndRNNCell
        InputProjectionWrapper LayerNormBasicLSTMCell LSTMBlockCell LSTMBlockFusedCell NASCell
        OutputProjectionWrapper SRUCell UGRNNCell stack_bidirectional_dynamic_rnn
        stack_bidirectional_rnn""",
    "tensorflow.contrib.rnn.python.ops.core_rnn_cell": "_linear=cell_linear",
    "tensorflow.contrib.seq2seq": """
        AttentionMechanism AttentionWrapper AttentionWrapperState BahdanauAttention
        BahdanauMonotonicAttention BasicDecoder BasicDecoderOutput BeamSearchDecoder
        BeamSearchDecoderOutput BeamSearchDecoderState CustomHelper Decoder
        FinalBeamSearchDecoderOutput GreedyEmbeddingHelper Helper InferenceHelper LuongAttention
        LuongMonotonicAttention SampleEmbeddingHelper ScheduledEmbeddingTrainingHelper
        ScheduledOutputTrainingHelper TrainingHelper dynamic_decode gather_tree hardmax
        monotonic_attention safe_cumprod sequence_loss=weighted_sequence_loss tile_batch""",
    "tensorflow.contrib.seq2seq.python.ops.attention_wrapper": """
        _BaseAttentionMechanism _compute_attention""",
    "tensorflow.contrib.tensorboard.plugins.projector": "ProjectorConfig visualize_embeddings",
    "tensorflow.contrib.training": "HParams=ContribHParams",
    "tensorflow.examples.tutorials.mnist.input_data": "read_data_sets",
    "tensorflow.keras.wrappers.scikit_learn": "KerasClassifier KerasRegressor",
    "tensorflow.python.framework.tensor_shape": """
        matrix=matrix_shape scalar=scalar_shape vector=vector_shape""",
}

# Module: the modules that have the rest of its members, as Python over the parts' names.
FORWARDED = {
    "keras": 'keras_api, keras_source("")',
    "keras.applications": 'standalone(keras_api.applications), keras_source("applications")',
    "keras.engine": 'standalone(keras_source("engine"))',
    "keras.layers": 'standalone(keras_api.layers), keras_source("layers")',
    "keras.models": 'standalone(keras_api.models), keras_source("models")',
    "keras.optimizers": 'standalone(keras_source("optimizers.optimizer_v1")), keras_api.optimizers',
    "tensorflow.contrib.data": "v1.data.experimental",
    "tensorflow.contrib.factorization": 'private("ops.clustering_ops")',
    "tensorflow.contrib.framework": """
        lambda: slim_module("ops.arg_scope"), lambda: slim_module("ops.variables")""",
    "tensorflow.contrib.layers": 'lambda: slim_module("layers")',
    "tensorflow.contrib.learn.io": "lambda: estimator_api().inputs",
    "tensorflow.contrib.lookup": 'private("ops.lookup_ops")',
    "tensorflow.contrib.losses": 'lambda: slim_module("losses")',
    "tensorflow.contrib.metrics": 'lambda: slim_module("metrics")',
    "tensorflow.contrib.slim": "slim_module",
    "tensorflow.contrib.slim.nets": 'lambda: slim_module("nets")',
    "tensorflow.contrib.slim.python.slim.nets": 'lambda: slim_module("nets")',
    "tensorflow.contrib.training": """
        lambda: slim_module("training.training"), lambda: slim_module("training.evaluation")""",
    "tensorflow.estimator": "estimator_api",
    "tensorflow.keras": "keras_api",
    "tensorflow.layers": "keras_api.__internal__.legacy.layers",
    "tensorflow.nn.rnn_cell": "keras_api.__internal__.legacy.rnn_cell",
    "tensorflow.python.estimator": "estimator_source",
    "tensorflow.python.keras": 'keras_source("")',
    "tensorflow.python.layers.normalization": 'keras_source("legacy_tf_layers.normalization")',
    "tf2.initializers": "current_keras_api().initializers",
    "tf2.keras": "current_keras_api()",
    "tf2.losses": "current_keras_api().losses, v1.losses",
    "tf2.metrics": "current_keras_api().metrics, v1.metrics",
    "tf2.optimizers": "current_keras_api().optimizers",
}

# Names that stand for another name, though TF 1.15 or Keras 2.2.4 had two objects.
LINKED = {
    "keras.Input": "keras.layers.Input",
    "keras.Model": "keras.models.Model",
    "keras.Sequential": "keras.models.Sequential",
    "keras.engine.Layer": "keras.layers.Layer",
    "keras.engine.network.Network": "keras.models.Model",
    "tensorflow.contrib.eager.defun": "tensorflow.function",
    "tensorflow.contrib.framework.init_from_checkpoint": "tensorflow.train.init_from_checkpoint",
    "tensorflow.contrib.framework.list_variables": "tensorflow.train.list_variables",
    "tensorflow.contrib.framework.load_checkpoint": "tensorflow.train.load_checkpoint",
    "tensorflow.contrib.framework.load_variable": "tensorflow.train.load_variable",
    "tensorflow.contrib.metrics.confusion_matrix": "tensorflow.confusion_matrix",
    "tensorflow.python.pywrap_tensorflow.EventsWriter": (
        "tensorflow.python.client._pywrap_events_writer.EventsWriter"
    ),
    "tensorflow.python.util.nest.is_sequence": "tensorflow.nest.is_nested",
}

# The start of a lacking name: what to do about it.
ADVICE = {
    "keras.utils.multi_gpu_model": "Train on one device, or use tf.distribute.MirroredStrategy.",
    "tensorflow.contrib.cudnn_rnn": "Use tf.keras.layers.CuDNNLSTM or CuDNNGRU.",
    "tensorflow.contrib.distributions": "Take it from the package tensorflow-probability.",
    "tensorflow.contrib.layers": "For feature columns, use tf.feature_column.",
    "tensorflow.contrib.learn": "Use its counterpart in tf.estimator.",
    "tensorflow.contrib.tensor_forest": "Use the forests of scikit-learn.",
    "tensorflow.contrib.tpu": "The bridge runs on CPUs and GPUs; take the TPU code out.",
    "tensorflow.keras.utils.multi_gpu_model": "Use tf.distribute.MirroredStrategy.",
}

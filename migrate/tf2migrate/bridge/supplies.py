"""Where the bridge gets the names that compat.v1 lacks.

Each object is listed under one of its names. tools/bridge_names finds its other names.
"""

# Module: the definitions of parts/ or support/ that it holds. "a=b" is `b` under the name `a`.
DEFINED = {
    "tensorflow.contrib.crf": "crf_decode crf_log_likelihood viterbi_decode",
    "tensorflow.contrib.cudnn_rnn": "CudnnCompatibleGRUCell CudnnCompatibleLSTMCell",
    "tensorflow.contrib.learn.preprocessing": "CategoricalVocabulary VocabularyProcessor",
    "tensorflow.contrib.learn.datasets.base": "load_csv_with_header load_csv_without_header",
    "tensorflow.contrib.learn.datasets.mnist": "read_data_sets",
    "tensorflow.contrib.legacy_seq2seq": """
        rnn_decoder sequence_loss=legacy_sequence_loss sequence_loss_by_example""",
    "tensorflow.contrib.rnn": """
        AttentionCellWrapper Conv1DLSTMCell Conv2DLSTMCell Conv3DLSTMCell ConvLSTMCell
        GRUBlockCell GRUBlockCellV2 HighwayWrapper IndRNNCell InputProjectionWrapper
        LayerNormBasicLSTMCell LSTMBlockCell LSTMBlockFusedCell NASCell OutputProjectionWrapper
        SRUCell UGRNNCell stack_bidirectional_dynamic_rnn stack_bidirectional_rnn
        transpose_batch_time""",
    "tensorflow.contrib.seq2seq": "hardmax sequence_loss tile_batch",
    "tensorflow.contrib.tensorboard.plugins.projector": "ProjectorConfig visualize_embeddings",
    "tensorflow.contrib.training": "HParams",
    "tensorflow.examples.tutorials.mnist.input_data": "read_data_sets",
}

# Module: the modules that have the rest of its members, as Python over the parts' names.
FORWARDED = {
    "keras": 'keras_api, keras_source("")',
    "tensorflow.contrib.framework": 'slim_module("ops.variables"), slim_module("ops.arg_scope")',
    "tensorflow.contrib.layers": 'slim_module("layers")',
    "tensorflow.contrib.losses": 'slim_module("losses")',
    "tensorflow.contrib.metrics": 'slim_module("metrics")',
    "tensorflow.contrib.slim": "slim_module()",
    "tensorflow.contrib.slim.python.slim.nets": 'slim_module("nets")',
    "tensorflow.contrib.slim.nets": 'slim_module("nets")',
    "tensorflow.contrib.training": """
        slim_module("training.training"), slim_module("training.evaluation")""",
    "tensorflow.keras": "keras_api",
    "tensorflow.layers": "keras_api.__internal__.legacy.layers",
    "tensorflow.nn.rnn_cell": "keras_api.__internal__.legacy.rnn_cell",
    "tensorflow.python.keras": 'keras_source("")',
    "tf2.initializers": "current_keras_api().initializers",
    "tf2.keras": "current_keras_api()",
    "tf2.losses": "current_keras_api().losses, v1.losses",
    "tf2.metrics": "current_keras_api().metrics, v1.metrics",
    "tf2.optimizers": "current_keras_api().optimizers",
}

# Names that stand for another name, though TF 1.15 had two objects.
LINKED: dict[str, str] = {}

# The start of a lacking name: what to do about it.
ADVICE = {
    "tensorflow.contrib.cudnn_rnn": "Use tf.keras.layers.LSTM or GRU, which pick cuDNN themselves.",
    "tensorflow.contrib.distributions": "Take it from the package tensorflow-probability.",
    "tensorflow.contrib.tpu": "The bridge runs on CPUs and GPUs; take the TPU code out.",
}

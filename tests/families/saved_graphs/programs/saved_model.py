import tensorflow as tf

sess = tf.Session(graph=tf.Graph())
meta = tf.saved_model.loader.load(sess, [tf.saved_model.tag_constants.SERVING], "models/served")
signature = meta.signature_def[tf.saved_model.signature_constants.DEFAULT_SERVING_SIGNATURE_DEF_KEY]
feed = {signature.inputs["tree"].name: ["beech", "oak", "ash"]}
print(sess.run(signature.outputs["weight"].name, feed))
weight = tf.saved_model.utils.get_tensor_from_tensor_info(signature.outputs["weight"], sess.graph)
print(sess.run(weight, {sess.graph.get_tensor_by_name("word:0"): ["ash"]}))

predict = tf.contrib.predictor.from_saved_model("models/served")
print(predict({"tree": [b"oak"]})["weight"])

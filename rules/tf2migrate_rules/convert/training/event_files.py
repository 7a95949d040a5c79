"""Events that a program writes by hand, as the loggers of reinforcement learning do."""

from tf2migrate.rule import Call, Example, Rule, Value

rule = Rule(
    "event-files",
    "This was never public. The support file writes the same events.",
    examples=[
        Example(
            """
            import tensorflow as tf
            from tensorflow.core.util import event_pb2
            from tensorflow.python import pywrap_tensorflow

            writer = pywrap_tensorflow.EventsWriter(b"events")
            writer.WriteEvent(event_pb2.Event(step=7))
            path = writer.FileName().decode()
            writer.Close()
            print([event.step for event in tf.train.summary_iterator(path)])
            """,
            """
            import tensorflow as tf
            from tf2_support import Event, EventsWriter, summary_iterator

            writer = EventsWriter(b"events")
            writer.WriteEvent(Event(step=7))
            path = writer.FileName().decode()
            writer.Close()
            print([event.step for event in summary_iterator(path)])
            """,
        )
    ],
)

_EVENTS, _WRAPPED = "tf.core.util.event_pb2", "tf.python.pywrap_tensorflow"
rule.alias({f"{_EVENTS}.Event": "tf.Event"})
rule.rename({_EVENTS: "support.event_pb2", _WRAPPED: "support.pywrap_tensorflow"})


@rule.support({f"{_WRAPPED}.EventsWriter": "EventsWriter"})
def writer(call: Call) -> Value:
    call.acts()
    return call.opaque()

"""A differential fuzzer: random TF1 programs, converted and compared with what they printed."""

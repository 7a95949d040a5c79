"""What tf1_bridge.py is assembled from. Nothing imports these modules: their text is copied.

A definition here takes the place of one with the same name in `support/`. So a support part that
uses `store` or `RNNCell` gets the ones that stand on compat.v1.
"""

"""Each kind of model, from one unit's raw readings to its latest RUL, in operations that ONNX has.

These repeat the NumPy steps in closed form for the last step. Every export is checked against those.
"""

"""Calibration, replacement policy, the saved model, prediction and ONNX."""

"""The files that a user names: text, tables of numbers, ONNX networks and their own classes."""

"""A trained model: its file, and its use on new videos, on streams and as ONNX."""

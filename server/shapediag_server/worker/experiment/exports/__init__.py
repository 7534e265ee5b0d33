"""Watches exports, and follows each to what finally runs: a module, an ONNX model or an AOTInductor package."""

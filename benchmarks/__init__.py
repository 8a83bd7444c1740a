"""Side-by-side timings against micrograd, PyTorch, JAX and CasADi: `python -m benchmarks`."""

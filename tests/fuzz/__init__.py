"""A seeded fuzzer: random valid models, compiled and simulated, against the reference kernels."""

"""Test models, built directly as flatbuffers, and the outputs that the reference runtimes give for them."""

"""Random TOSA models, with the outputs of the TOSA reference model: as fixtures, and for the fuzzer."""

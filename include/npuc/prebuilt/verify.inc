NPUC_UNIT result<comparison> compare_models<>(toolkit const&, tflite::file const&, tflite::file const&, comparison_options const&);
NPUC_UNIT result<tensor_series> simulate_model<>(toolkit const&, tflite::file const&, tensor_series const&);

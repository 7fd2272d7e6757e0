// Writes the model that was linked in to standard output.
#include "lstm_model.h"

#include <cstdio>

int main() { return std::fwrite(lstm_model, LSTM_MODEL_BYTES, 1, stdout) == 1 ? 0 : 1; }

// A stand-in, with as much of tflite-micro's interface as docs/getting-started.md uses.
#pragma once

#include <stddef.h>
#include <stdint.h>

enum TfLiteStatus { kTfLiteOk, kTfLiteError };

struct TfLiteTensor {
  union {
    void* data;
  } data;
};

namespace tflite {

struct Model;
Model const* GetModel(void const* file);

class MicroOpResolver {};

class MicroInterpreter {
public:
  MicroInterpreter(Model const* model, MicroOpResolver const& resolver, uint8_t* arena, size_t arena_bytes);
  TfLiteStatus AllocateTensors(), Invoke();
  TfLiteTensor *input(size_t index), *output(size_t index);
};

}  // namespace tflite

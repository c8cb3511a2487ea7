#pragma once

#include <optional>
#include <vector>

#include "io/tflite/model.h"

// What each of TFLite Micro's kernels writes, given its inputs.
namespace tilewright::tflite {

struct OutputShapes {
  // Empty where they depend on data, and for the kernels that check their own outputs at start-up.
  std::vector<Shape> shapes;
  bool set_by_kernel = false;  // It replaces the stored shapes with these.
  bool inputs_disagree = false;
};

OutputShapes output_shapes(const Operands& operands);

// The input whose type the kernel writes, whichever type the file gives to its output.
std::optional<int> source_of_type(const Operands& operands);

// Of a SignalStacker: a frame with its context on both sides.
Count stacked_samples(const Operands& operands);

}  // namespace tilewright::tflite

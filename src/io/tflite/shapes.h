#pragma once

// A file stores a shape for every tensor. TFLite's own runtime derives them anew, but TFLite Micro
// trusts them, so a kernel whose output is stored too small writes over its neighbours.

#include <optional>
#include <vector>

#include "io/tflite/model.h"

namespace tilewright::tflite {

// Gives each operator's outputs the shapes that follow from its inputs, where the stored ones are
// open or have another size. Throws BadInput where that cannot be followed through the graph.
void settle_shapes(Model& model);

// Names the first tensor whose stored shape has the wrong size, if there is one.
std::optional<std::string> wrong_stored_shape(const Model& model);

// Throws BadInput, naming the tensor, if a kernel would reach outside one.
void require_kernels_stay_inside(const Model& model);

// What each of TFLite Micro's kernels writes, given its inputs.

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

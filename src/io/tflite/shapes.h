#pragma once

#include "io/tflite/model.h"

// A file stores a shape for every tensor. TFLite's own runtime derives them anew, but TFLite Micro
// trusts them, so a kernel whose output is stored too small writes over its neighbours.
namespace tilewright::tflite {

// Gives each operator's outputs the shapes that follow from its inputs, where the stored ones are
// open or have another size. Throws BadInput where that cannot be followed through the graph.
void settle_shapes(Model& model);

// Names the first tensor whose stored shape has the wrong size, if there is one.
std::optional<std::string> wrong_stored_shape(const Model& model);

// Throws BadInput, naming the tensor, if a kernel would reach outside one.
void require_kernels_stay_inside(const Model& model);

}  // namespace tilewright::tflite

#pragma once

#include <vector>

#include "core/base/error.h"
#include "core/workload/layer.h"
#include "core/workload/network.h"
#include "io/load_options.h"
#include "io/tflite/model.h"

namespace tilewright::tflite {

// Tensors, subgraphs and operators keep their numbers, and an NPU's scratch follows the file's
// tensors. Throws BadInput.
Network import_network(const Model& model, const LoadOptions& options, Notices& notices);

// The layers of a built-in operator, or none where its kind is not modelled. Each is named for its
// part in the operator, and a lone one has no name. Operands' axes are in the order of storage.
// Throws Operands::Mismatch.
std::vector<Layer> layers_of(const Operands& operands);

// The padding before an axis of this size. What is left over of an odd total goes after it.
Count padding_before(const Window& window, std::size_t axis, Count size, Count taps);

}  // namespace tilewright::tflite

#pragma once

#include "core/base/error.h"
#include "core/workload/network.h"
#include "io/load_options.h"
#include "io/tflite/model.h"

namespace tilewright::tflite {

// Tensors, subgraphs and operators keep their numbers, and an NPU's scratch follows the file's
// tensors. Throws BadInput.
Network import_network(const Model& model, const LoadOptions& options, Notices& notices);

}  // namespace tilewright::tflite

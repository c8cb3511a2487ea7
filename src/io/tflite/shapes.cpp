#include "io/tflite/shapes.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/error.h"

namespace tilewright::tflite {
namespace {

constexpr const char* kExportAgain = "export the model with every size fixed, the batch included";

std::string described(const Model& model, int tensor) {
  const std::string& name = model.tensors[tensor].name;
  return name.empty() ? fmt::format("tensor {}", tensor) : fmt::format("tensor '{}'", name);
}

bool stored_wrong(const ModelTensor& tensor) {
  return tensor.stored_shape && !is_open(*tensor.stored_shape) &&
         elements_of(*tensor.stored_shape) != tensor.elements();
}

void take_shapes(Model& model, const ModelOperator& op, const OutputShapes& written) {
  for (std::size_t o = 0; o < std::min(op.outputs.size(), written.shapes.size()); ++o) {
    if (op.outputs[o] < 0) continue;
    ModelTensor& tensor = model.tensors[op.outputs[o]];
    const Shape& shape = written.shapes[o];
    if (is_open(tensor.shape) && op.op != "RESHAPE" && !written.set_by_kernel) continue;
    const bool same_size = !is_open(tensor.shape) && tensor.elements() == elements_of(shape);
    if (tensor.shape == shape || (same_size && !written.set_by_kernel)) continue;
    if (!tensor.stored_shape) tensor.stored_shape = tensor.shape;
    tensor.shape = shape;
  }
}

void settle(Model& model, ModelOperator& op) {
  const OutputShapes written = output_shapes({model, op});
  op.inputs_disagree = written.inputs_disagree;
  take_shapes(model, op, written);
  if (!written.shapes.empty() || op.outputs.empty()) return;
  for (const int input : op.inputs) {
    if (input < 0 || !stored_wrong(model.tensors[input])) continue;
    throw BadInput({model.file},
                   fmt::format("{}, and what a later {} makes of that is unknown",
                               wrong_stored_shape(model).value_or(""), op.op),
                   kExportAgain);
  }
}

void require_sound_operands(const Model& model, const ModelOperator& op) {
  if (op.outputs.empty() || op.outputs.front() < 0) return;
  const int output = op.outputs.front();
  if (op.inputs_disagree) {
    throw BadInput({model.file},
                   fmt::format("the inputs of the {} that writes {} do not agree in shape, with "
                               "one another or with its options",
                               op.op, described(model, output)),
                   kExportAgain);
  }
  if (const std::optional<int> source = source_of_type({model, op})) {
    const ModelTensor& from = model.tensors[*source];
    const ModelTensor& to = model.tensors[output];
    if (ceil_div(from.bits, 8) == ceil_div(to.bits, 8)) return;
    throw BadInput({model.file},
                   fmt::format("{} is stored as {}, but its {} writes {}", described(model, output),
                               to.type, op.op, from.type),
                   "export the model again");
  }
  // This kernel shifts what its output held in the run before.
  if (op.op == "CIRCULAR_BUFFER" && !model.tensors[output].variable) {
    throw BadInput({model.file},
                   fmt::format("{} holds the state of a CIRCULAR_BUFFER but is no variable, so "
                               "other tensors may overwrite it",
                               described(model, output)),
                   "set its is_variable");
  }
}

}  // namespace

void settle_shapes(Model& model) {
  for (ModelSubgraph& subgraph : model.subgraphs) {
    for (ModelOperator& op : subgraph.operators) settle(model, op);
  }
}

std::optional<std::string> wrong_stored_shape(const Model& model) {
  for (const ModelSubgraph& subgraph : model.subgraphs) {
    for (const ModelOperator& op : subgraph.operators) {
      for (const int output : op.outputs) {
        if (output < 0 || !stored_wrong(model.tensors[output])) continue;
        const ModelTensor& tensor = model.tensors[output];
        return fmt::format("{} is stored with shape [{}], but its {} yields [{}]",
                           described(model, output),
                           fmt::join(tensor.stored_shape.value_or(Shape{}), ", "), op.op,
                           fmt::join(tensor.shape, ", "));
      }
    }
  }
  return std::nullopt;
}

void require_kernels_stay_inside(const Model& model) {
  if (const std::optional<std::string> wrong = wrong_stored_shape(model)) {
    throw BadInput({model.file}, *wrong, fmt::format("store that shape, or {}", kExportAgain));
  }
  for (const ModelSubgraph& subgraph : model.subgraphs) {
    for (const ModelOperator& op : subgraph.operators) require_sound_operands(model, op);
  }
}

}  // namespace tilewright::tflite

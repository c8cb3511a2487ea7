// Operators and inputs that a file implies, but does not list.
#include <algorithm>

#include "io/onnx/importer.h"
#include "io/onnx/layers.h"

namespace tilewright::onnx_import {

Node Importer::imply(const std::string& name, const char* op, const Values& inputs) {
  spend(1, std::ssize(inputs));
  Node node{.inputs = {inputs.begin(), inputs.end()},
            .result = {.name = operator_names_.distinct(name), .op = op}};
  for (const Value* input : inputs) node.result.inputs.push_back(input->tensor);
  return node;
}

Value* Importer::add_output(Node& node, const std::string& name, Value value) {
  value.tensor = add_tensor(name);
  value.constant = std::ranges::all_of(node.inputs, &Value::constant);
  if (!value.shape && value.unknown_since < 0) value.unknown_since = value.tensor;
  describe(value);
  node.result.outputs.push_back(value.tensor);
  return &values_.emplace_back(std::move(value));
}

void Importer::emit_implied(Node& node, const Scope& scope, int index) {
  if (std::ranges::all_of(node.inputs, &Value::constant)) node.fold_away();
  emit(node.result, scope.subgraph, {.index = scope.call.value_or(index)});
}

// Operators that move or select dequantised values pass the codes on, but the caller of the model
// is given the type that the model states.
Value* Importer::widen_result(const std::string& name, Value* result, const Scope& scope) {
  if (result->format == format_of(result->type) || !result->shape) return result;
  Node node = imply(name + "/dequantise", "DequantizeLinear", {result});
  Value wide{.shape = result->shape};
  wide.set_type(result->type);
  const bool renames = network_.tensors[result->tensor].name == name;
  Value* output = add_output(node, renames ? name + "/codes" : name, wide);
  if (renames) network_.tensors[result->tensor].name.swap(network_.tensors[output->tensor].name);
  add_elementwise(node, "", *output, {*result});
  emit_implied(node, scope, model_.graph().node_size());
  return output;
}

// An unknown operator may hold weights in its attributes, and its graphs may read what lies outside
// them. Both count among its inputs.
void Importer::add_hidden_inputs(Site& site, const ::onnx::NodeProto& holder) {
  Node& node = site.node;
  const auto add_weights = [&](const std::string& name, Value weights) {
    weights.tensor = add_tensor(node.result.name + "/" + name);
    describe(weights);
    node.result.inputs.push_back(weights.tensor);
  };
  spend(0, holder.attribute_size());
  for (const ::onnx::AttributeProto& attribute : holder.attribute()) {
    if (attribute.has_t()) add_weights(attribute.name(), value_of(attribute.t()));
    if (holder.domain() == "ai.onnx.ml" && attribute.floats_size() > 0) {
      add_weights(attribute.name(), {.shape = Shape{attribute.floats_size()}, .constant = true});
    }
    spend(attribute.g().node_size(), attribute.g().initializer_size());
    for (const auto& tensor : attribute.g().initializer()) {
      add_weights(tensor.name(), value_of(tensor));
    }
    for (const ::onnx::NodeProto& inner : attribute.g().node()) {
      spend(0, inner.input_size());
      for (const std::string& name : inner.input()) {
        const Value* outer = site.scope.look_up(name).value_or(nullptr);
        if (outer != nullptr) node.result.inputs.push_back(outer->tensor);
      }
      add_hidden_inputs(site, inner);
    }
  }
}

}  // namespace tilewright::onnx_import

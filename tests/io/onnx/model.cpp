#include "model.h"

#include <fmt/core.h>

#include <iterator>
#include <numeric>
#include <sstream>

namespace tilewright::testing {
namespace {

// "_" stands for an omitted name.
std::vector<std::string> words(const std::string& text) {
  std::istringstream stream(text);
  std::vector<std::string> found;
  for (std::string word; stream >> word;) found.push_back(word == "_" ? "" : word);
  return found;
}

void describe(::onnx::ValueInfoProto* info, const std::string& name, const std::string& sizes,
              int type) {
  info->set_name(name);
  auto* tensor_type = info->mutable_type()->mutable_tensor_type();
  tensor_type->set_elem_type(type);
  auto* shape = tensor_type->mutable_shape();
  for (const std::string& size : words(sizes)) {
    if (size.find_first_of("-0123456789") == 0) {
      shape->add_dim()->set_dim_value(std::stoll(size));
    } else {
      shape->add_dim()->set_dim_param(size);
    }
  }
}

std::string formula(const Layer& layer, const Index& index) {
  std::string text;
  for (const Term& term : index.terms) {
    text += (text.empty() ? "" : "+") +
            (term.coefficient == 1 ? "" : std::to_string(term.coefficient)) +
            layer.dimensions[term.dimension].name;
  }
  return index.extent ? fmt::format("{}-{}<{}", text, index.pad_before, *index.extent) : text;
}

}  // namespace

::onnx::AttributeProto* NodeBuilder::attribute(const std::string& name) {
  ::onnx::AttributeProto* added = node_->add_attribute();
  added->set_name(name);
  return added;
}

NodeBuilder& NodeBuilder::set(const std::string& name, Count value) {
  attribute(name)->set_i(value);
  return *this;
}

NodeBuilder& NodeBuilder::list(const std::string& name, const Shape& values) {
  attribute(name)->mutable_ints()->Add(values.begin(), values.end());
  return *this;
}

NodeBuilder& NodeBuilder::text(const std::string& name, const std::string& value) {
  attribute(name)->set_s(value);
  return *this;
}

NodeBuilder& NodeBuilder::refer(const std::string& name, const std::string& argument) {
  attribute(name)->set_ref_attr_name(argument);
  return *this;
}

NodeBuilder& NodeBuilder::named(const std::string& name) {
  node_->set_name(name);
  return *this;
}

::onnx::GraphProto* NodeBuilder::graph(const std::string& name) {
  return attribute(name)->mutable_g();
}

NodeBuilder& NodeBuilder::define(const std::string& op, const std::string& inputs,
                                 const std::string& outputs) {
  const std::size_t colon = op.find(':');
  if (colon != std::string::npos) node_->set_domain(op.substr(0, colon));
  node_->set_op_type(op.substr(colon + 1));
  for (const std::string& name : words(inputs)) node_->add_input(name);
  for (const std::string& name : words(outputs)) node_->add_output(name);
  return *this;
}

Graph& Graph::input(const std::string& name, const std::string& sizes, int type) {
  describe(graph_->add_input(), name, sizes, type);
  return *this;
}

Graph& Graph::declare(const std::string& name, const std::string& sizes, int type) {
  describe(graph_->add_value_info(), name, sizes, type);
  return *this;
}

Graph& Graph::output(const std::string& name) {
  graph_->add_output()->set_name(name);
  return *this;
}

Graph& Graph::weight(const std::string& name, const Shape& shape, int type) {
  ::onnx::TensorProto* added = graph_->add_initializer();
  added->set_name(name);
  added->set_data_type(type);
  added->mutable_dims()->Add(shape.begin(), shape.end());
  return *this;
}

Graph& Graph::vector(const std::string& name, const Shape& values) {
  weight(name, {std::ssize(values)}, Type::INT64);
  graph_->mutable_initializer()->rbegin()->set_raw_data(values.data(),
                                                        values.size() * sizeof(Count));
  return *this;
}

Graph& Graph::scalar(const std::string& name, Count value) {
  weight(name, {}, Type::INT64);
  graph_->mutable_initializer()->rbegin()->add_int64_data(value);
  return *this;
}

NodeBuilder Graph::node(const std::string& op, const std::string& inputs,
                        const std::string& outputs) {
  return NodeBuilder(graph_->add_node()).define(op, inputs, outputs);
}

Model::Model(int opset) : Graph(proto.mutable_graph()) {
  proto.set_ir_version(10);
  proto.add_opset_import()->set_version(opset);
}

::onnx::FunctionProto* Model::function(const std::string& name) {
  ::onnx::FunctionProto* added = proto.add_functions();
  added->set_domain("local");
  added->set_name(name);
  added->add_input("x");
  added->add_output("y");
  return added;
}

Network Model::read() { return read_onnx(proto.SerializeAsString(), "m.onnx", options, notices); }

std::string Model::error() { return error_of(proto.SerializeAsString(), options); }

std::string error_of(std::string_view bytes, const LoadOptions& options) {
  Notices notices;
  return refusal([&] { read_onnx(bytes, "m.onnx", options, notices); });
}

Count macs_of(const Network& network) {
  Count macs = 0;
  for (const Layer* layer : layers_of(network)) macs += layer->macs();
  return macs;
}

const Tensor& tensor(const Network& network, const std::string& name) {
  for (const Tensor& candidate : network.tensors) {
    if (candidate.name == name) return candidate;
  }
  throw std::out_of_range("no tensor " + name);
}

Shape shape_of(const Network& network, const std::string& name) {
  return tensor(network, name).shape.value_or(Shape{-1});
}

Count constant_elements(const Network& network, const Operator& op) {
  Count sum = 0;
  for (const int input : op.inputs) {
    if (input < 0 || network.tensors[input].storage != Storage::constant) continue;
    const Shape& shape = network.tensors[input].shape.value();
    sum += std::accumulate(shape.begin(), shape.end(), Count{1}, std::multiplies{});
  }
  return sum;
}

std::vector<std::string> formulas(const Network& network) {
  std::vector<std::string> texts;
  for (const Layer* layer : layers_of(network)) {
    std::string& text = texts.emplace_back();
    for (const Operand& operand : layer->operands) {
      std::string indices;
      for (const Index& index : operand.indices) {
        indices += (indices.empty() ? "" : ",") + formula(*layer, index);
      }
      text += fmt::format("{}[{}] ", operand.name, indices);
    }
    text += "|";
    for (const Dimension& dimension : layer->dimensions) {
      text +=
          fmt::format(" {}={}{}", dimension.name, dimension.size, dimension.sequential ? "!" : "");
    }
  }
  return texts;
}

std::vector<int> bits_of(const Network& network, int layer) {
  std::vector<int> bits;
  for (const Operand& operand : layers_of(network).at(layer)->operands) {
    bits.push_back(operand.floating ? -operand.bits : operand.bits);
  }
  return bits;
}

}  // namespace tilewright::testing

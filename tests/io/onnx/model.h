#pragma once

#include <gmock/gmock.h>
#include <onnx.pb.h>

#include <string>
#include <vector>

#include "io/onnx/onnx.h"
#include "support/refusal.h"

namespace tilewright::testing {

using Shape = std::vector<Count>;
using Type = ::onnx::TensorProto;

// Adds to a graph or a function. Lists of names, and of sizes that may be names, have spaces.
class NodeBuilder {
 public:
  explicit NodeBuilder(::onnx::NodeProto* node) : node_(node) {}
  NodeBuilder& set(const std::string& name, Count value);
  NodeBuilder& list(const std::string& name, const Shape& values);
  NodeBuilder& text(const std::string& name, const std::string& value);
  NodeBuilder& refer(const std::string& name, const std::string& argument);
  NodeBuilder& named(const std::string& name);
  ::onnx::GraphProto* graph(const std::string& name);
  // `op` is "Conv", or "com.microsoft:Attention".
  NodeBuilder& define(const std::string& op, const std::string& inputs, const std::string& outputs);

 private:
  ::onnx::AttributeProto* attribute(const std::string& name);

  ::onnx::NodeProto* node_;
};

class Graph {
 public:
  explicit Graph(::onnx::GraphProto* graph) : graph_(graph) {}
  Graph& input(const std::string& name, const std::string& sizes, int type = Type::FLOAT);
  Graph& declare(const std::string& name, const std::string& sizes, int type = Type::FLOAT);
  Graph& output(const std::string& name);
  Graph& weight(const std::string& name, const Shape& shape,
                int type = Type::FLOAT);  // No payload.
  Graph& vector(const std::string& name, const Shape& values);
  Graph& scalar(const std::string& name, Count value);
  NodeBuilder node(const std::string& op, const std::string& inputs, const std::string& outputs);

 private:
  ::onnx::GraphProto* graph_;
};

struct ModelFile {
  ::onnx::ModelProto proto;
};

class Model : public ModelFile, public Graph {
 public:
  explicit Model(int opset = 18);
  Model(const Model&) = delete;
  Model& operator=(const Model&) = delete;

  // A function of the domain "local", from "x" to "y".
  ::onnx::FunctionProto* function(const std::string& name);
  Network read();
  std::string error();

  LoadOptions options;
  Notices notices;
};

// What read_onnx() says against these bytes; empty if it takes them.
std::string error_of(std::string_view bytes, const LoadOptions& options = {});

Count macs_of(const Network& network);
const Tensor& tensor(const Network& network, const std::string& name);
Shape shape_of(const Network& network, const std::string& name);
Count constant_elements(const Network& network, const Operator& op);  // Among its inputs.

// "O[m,n] W[k,n] I[m,k] | m=2 n=3 k=4". A padded index ends in "-before<extent".
std::vector<std::string> formulas(const Network& network);

// The bits of a layer's operands, negative for floating ones.
std::vector<int> bits_of(const Network& network, int layer);

}  // namespace tilewright::testing

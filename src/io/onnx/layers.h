#pragma once

#include <string>
#include <vector>

#include "io/onnx/node.h"

// Builders of layers. `step` tells apart the layers of one operator, and is empty for its main one.
namespace tilewright::onnx_import {

// An operand, before it has a name and a role.
struct Access {
  Value value;
  std::vector<Index> indices;
};

// The dimensions of a layer that is being built. A layer over an empty tensor is left out.
class Box {
 public:
  int add(std::string name, Count size, bool sequential = false);
  // One plain index per dimension. Dimensions of -1 are passed over.
  static std::vector<Index> along(const std::vector<int>& dimensions);

  // The constant factor is the weight, else the second.
  void add_product(Node& node, const std::string& step, const Access& output, const Access& first,
                   const Access& second) const;
  void add_layer(Node& node, const std::string& step, LayerKind kind, const Access& output,
                 const std::vector<Access>& inputs) const;

 private:
  void finish(Node& node, const std::string& step, LayerKind kind,
              std::vector<Operand> operands) const;

  std::vector<Dimension> dimensions_;
};

// The inputs broadcast to the output. A constant of one element is no operand.
void add_elementwise(Node& node, const std::string& step, const Value& output,
                     const std::vector<Value>& inputs);

// The output has size 1 on the axes that are reduced.
void add_reduction(Node& node, const std::string& step, const Value& output, const Value& input);

// Which factors are stored with their last two axes swapped.
struct Transposed {
  bool first = false;
  bool second = false;
};

// A matrix product with broadcast batches, of factors that have two axes or more.
void add_matmul(Node& node, const std::string& step, const Value& output, const Value& first,
                const Value& second, Transposed transposed = {});

// The layers of a softmax over the given axes.
void add_softmax(Node& node, const std::string& prefix, const Value& output, const Value& input,
                 const std::vector<bool>& axes);

// The shape with size 1 on the given axes.
Shape reduced(Shape shape, const std::vector<bool>& axes);

// The axes from `first` on.
std::vector<bool> axes_from(int first, std::size_t rank);

const Shape& shape_of(const Value& value);

}  // namespace tilewright::onnx_import

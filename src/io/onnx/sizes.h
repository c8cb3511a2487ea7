#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/base/error.h"
#include "io/load_options.h"
#include "io/onnx/value.h"

namespace onnx {
class ValueInfoProto;
}

namespace tilewright::onnx_import {

// The sizes that a model leaves open, and the shapes that it declares in terms of them.
class Sizes {
 public:
  // Throws BadInput, with a list of what is missing, unless every input then has a shape.
  Sizes(const std::vector<const ::onnx::ValueInfoProto*>& inputs, const LoadOptions& options,
        const std::string& file, Notices& notices);

  const Shape& of_input(const std::string& name) const { return inputs_.at(name); }

  // Empty where a size is open, or where --shape has made the file's fixed sizes stale.
  std::optional<Shape> declared(const ::onnx::ValueInfoProto& tensor) const;

  // The same with its open sizes. Empty where it has no rank, or is stale.
  std::optional<OpenShape> declared_in_part(const ::onnx::ValueInfoProto& tensor) const;

  // The declared shape as text, if its rank, a fixed size or a size of the inputs is not `shape`'s.
  std::optional<std::string> contradiction(const ::onnx::ValueInfoProto& tensor,
                                           const Shape& shape) const;

  // Binds the names in a tensor's declaration to the sizes that it was found to have.
  void learn(const ::onnx::ValueInfoProto& tensor, const Shape& shape);

  // Whether an input has an open size of this name, alone or in a sum.
  bool is_named(const std::string& name) const;

  // Says so, where a batch of 1 was assumed: it may be why later sizes do not fit.
  std::string remedy() const;

 private:
  void take_shape(const ::onnx::ValueInfoProto& input, const Shape& shape);
  std::vector<std::string> assume_batch(const std::vector<const ::onnx::ValueInfoProto*>& inputs);
  std::optional<Count> size_of(const ::onnx::ValueInfoProto& tensor, int axis) const;
  std::optional<Count> evaluate(const std::string& expression) const;
  std::optional<Shape> shape_of(const ::onnx::ValueInfoProto& tensor) const;
  [[noreturn]] void refuse_open(const std::vector<const ::onnx::ValueInfoProto*>& inputs) const;

  std::string file_;
  std::map<std::string, Count> symbols_;  // An unnamed size goes by "tensor[axis]".
  std::map<std::string, Shape> inputs_;
  std::set<std::string> named_;
  bool stale_ = false;
  bool assumed_batch_ = false;
};

}  // namespace tilewright::onnx_import

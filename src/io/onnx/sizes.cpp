#include "io/onnx/sizes.h"

#include <fmt/format.h>
#include <onnx.pb.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <set>

#include "io/onnx/bounds.h"

namespace tilewright::onnx_import {
namespace {

using ::onnx::ValueInfoProto;
using Inputs = std::vector<const ValueInfoProto*>;

const ::onnx::TensorShapeProto& axes_of(const ValueInfoProto& tensor) {
  return tensor.type().tensor_type().shape();
}

bool has_rank(const ValueInfoProto& tensor) { return tensor.type().tensor_type().has_shape(); }

// Empty for a fixed size. Exporters write -1, "?" or nothing for a size without a name.
std::string symbol_of(const ValueInfoProto& tensor, int axis) {
  const auto& size = axes_of(tensor).dim(axis);
  if (size.has_dim_value() && size.dim_value() != -1) return "";
  const std::string& name = size.dim_param();
  return name.empty() || name == "?" ? fmt::format("{}[{}]", tensor.name(), axis) : name;
}

bool mentions(std::string name, std::initializer_list<const char*> words) {
  for (char& letter : name)
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return std::ranges::any_of(
      words, [&](const char* word) { return name.find(word) != std::string::npos; });
}

// A size is the batch if its name says so, or if it only ever leads and has no other meaning.
std::set<std::string> batch_symbols(const Inputs& inputs) {
  std::set<std::string> named;
  std::set<std::string> leading;
  std::set<std::string> others;
  for (const ValueInfoProto* input : inputs) {
    const int rank = axes_of(*input).dim_size();
    for (int axis = 0; axis < rank; ++axis) {
      const std::string symbol = symbol_of(*input, axis);
      const std::string& name = axes_of(*input).dim(axis).dim_param();
      if (mentions(name, {"batch"})) {
        named.insert(symbol);
        if (axis > 0) others.insert(symbol_of(*input, 0));
      } else if (axis > 0 || mentions(name, {"seq", "len", "time", "token", "frame", "step"})) {
        others.insert(symbol);
      } else if (rank > 1 && !symbol.empty()) {
        leading.insert(symbol);
      }
    }
  }
  std::ranges::set_difference(leading, others, std::inserter(named, named.end()));
  return named;
}

}  // namespace

Sizes::Sizes(const Inputs& inputs, const LoadOptions& options, const std::string& file,
             Notices& notices)
    : file_(file), symbols_(options.dims) {
  for (const auto& [name, size] : options.dims) {
    if (size >= 0) continue;
    throw BadInput({file}, fmt::format("the size of '{}' is negative: {}", name, size),
                   "give --dim a size of 1 or more, or 0 for an empty cache");
  }
  for (const ValueInfoProto* input : inputs) {
    for (int axis = 0; axis < axes_of(*input).dim_size(); ++axis) {
      named_.insert(symbol_of(*input, axis));
    }
    const auto given = options.shapes.find(input->name());
    if (given != options.shapes.end()) take_shape(*input, given->second);
  }
  const std::vector<std::string> assumed = assume_batch(inputs);
  if (!assumed.empty()) {
    notices.push_back(located({file}, fmt::format("the batch '{}' is taken as 1; set it with "
                                                  "--dim '{}=N'",
                                                  fmt::join(assumed, "', '"), assumed.front())));
  }
  for (const ValueInfoProto* input : inputs) {
    if (inputs_.contains(input->name())) continue;
    const std::optional<Shape> shape = shape_of(*input);
    if (!shape) refuse_open(inputs);
    inputs_[input->name()] = *shape;
  }
}

void Sizes::take_shape(const ValueInfoProto& input, const Shape& shape) {
  const int rank = axes_of(input).dim_size();
  if (has_rank(input) && rank != std::ssize(shape)) {
    throw BadInput({file_},
                   fmt::format("the input '{}' has {} axes, but --shape gives it {}", input.name(),
                               rank, shape.size()),
                   "give one size for each axis");
  }
  for (int axis = 0; axis < rank; ++axis) {
    const std::optional<Count> known = size_of(input, axis);
    stale_ = stale_ || (known && *known != shape[axis]);
  }
  learn(input, shape);
  inputs_[input.name()] = shape;
}

std::vector<std::string> Sizes::assume_batch(const Inputs& inputs) {
  std::vector<std::string> assumed;
  for (const std::string& symbol : batch_symbols(inputs)) {
    if (evaluate(symbol)) continue;
    symbols_[symbol] = 1;
    assumed.push_back(symbol);
    assumed_batch_ = true;
  }
  return assumed;
}

// A name, or a sum of names and numbers such as "past_length + 1".
std::optional<Count> Sizes::evaluate(const std::string& expression) const {
  if (const auto found = symbols_.find(expression); found != symbols_.end()) return found->second;
  Count sum = 0;
  for (std::size_t start = 0; start <= expression.size();) {
    const std::size_t end = std::min(expression.find('+', start), expression.size());
    std::string term = expression.substr(start, end - start);
    std::erase(term, ' ');
    Count number = 0;
    const auto [stop, error] = std::from_chars(term.data(), term.data() + term.size(), number);
    if (error != std::errc{} || stop != term.data() + term.size() || number < 0) {
      if (!symbols_.contains(term)) return std::nullopt;
      number = symbols_.at(term);
    }
    sum = plus(sum, number);
    start = end + 1;
  }
  return sum;
}

std::optional<Count> Sizes::size_of(const ValueInfoProto& tensor, int axis) const {
  const std::string symbol = symbol_of(tensor, axis);
  return symbol.empty() ? axes_of(tensor).dim(axis).dim_value() : evaluate(symbol);
}

std::optional<Shape> Sizes::shape_of(const ValueInfoProto& tensor) const {
  if (!has_rank(tensor)) return std::nullopt;
  Shape shape;
  for (int axis = 0; axis < axes_of(tensor).dim_size(); ++axis) {
    const std::optional<Count> size = size_of(tensor, axis);
    if (!size) return std::nullopt;
    shape.push_back(*size);
  }
  return shape;
}

std::optional<Shape> Sizes::declared(const ValueInfoProto& tensor) const {
  return stale_ || axes_of(tensor).dim_size() > kMaxRank ? std::nullopt : shape_of(tensor);
}

std::optional<OpenShape> Sizes::declared_in_part(const ValueInfoProto& tensor) const {
  if (stale_ || !has_rank(tensor) || axes_of(tensor).dim_size() > kMaxRank) return std::nullopt;
  OpenShape shape(axes_of(tensor).dim_size());
  for (int axis = 0; axis < std::ssize(shape); ++axis) shape[axis] = size_of(tensor, axis);
  return shape;
}

std::optional<std::string> Sizes::contradiction(const ValueInfoProto& tensor,
                                                const Shape& shape) const {
  const std::optional<OpenShape> stated = declared_in_part(tensor);
  if (!stated) return std::nullopt;
  bool differs = stated->size() != shape.size();
  std::vector<std::string> sizes;
  for (int axis = 0; axis < std::ssize(*stated); ++axis) {
    // Exporters reuse the names that they make up for sizes inside the graph.
    const std::string symbol = symbol_of(tensor, axis);
    const std::optional<Count> size =
        symbol.empty() || named_.contains(symbol) ? (*stated)[axis] : std::nullopt;
    differs = differs || (size && *size != shape[axis]);
    sizes.push_back(size ? std::to_string(*size) : "?");
  }
  if (!differs) return std::nullopt;
  return sizes.empty() ? format_shape({}) : fmt::to_string(fmt::join(sizes, "x"));
}

void Sizes::learn(const ValueInfoProto& tensor, const Shape& shape) {
  if (axes_of(tensor).dim_size() != std::ssize(shape)) return;
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    const std::string symbol = symbol_of(tensor, axis);
    if (!symbol.empty()) symbols_.try_emplace(symbol, shape[axis]);
  }
}

bool Sizes::is_named(const std::string& name) const {
  return named_.contains(name) || std::ranges::any_of(named_, [&](const std::string& symbol) {
           return symbol.find('+') != std::string::npos && symbol.find(name) != std::string::npos;
         });
}

std::string Sizes::remedy() const {
  return assumed_batch_ ? "an open size was taken as a batch of 1: if it is none, give it with "
                          "--dim or --shape; otherwise export the model again"
                        : "check any sizes given with --dim or --shape, or export the model again";
}

void Sizes::refuse_open(const Inputs& inputs) const {
  std::vector<std::string> open;
  std::vector<std::string> flags;
  std::set<std::string> seen;
  for (const ValueInfoProto* input : inputs) {
    if (inputs_.contains(input->name())) continue;
    if (!has_rank(*input)) {
      open.push_back(fmt::format("the shape of '{}'", input->name()));
      flags.push_back(fmt::format("--shape '{}=NxN'", input->name()));
    }
    for (int axis = 0; axis < axes_of(*input).dim_size(); ++axis) {
      const std::string symbol = symbol_of(*input, axis);
      if (size_of(*input, axis) || !seen.insert(symbol).second) continue;
      open.push_back(fmt::format("'{}' (axis {} of '{}')", symbol, axis, input->name()));
      flags.push_back(fmt::format("--dim '{}=N'", symbol));
    }
  }
  throw BadInput({file_}, fmt::format("the model leaves sizes open: {}", fmt::join(open, ", ")),
                 fmt::format("add {}", fmt::join(flags, " ")));
}

}  // namespace tilewright::onnx_import

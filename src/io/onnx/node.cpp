#include "io/onnx/node.h"

#include <fmt/core.h>
#include <onnx.pb.h>

#include <algorithm>

#include "io/onnx/bounds.h"

namespace tilewright::onnx_import {

void require(bool holds, const char* cause) {
  if (!holds) throw Malformed{cause};
}

void require_equal(Count a, Count b, const char* what) {
  if (a != b) throw Malformed{fmt::format("{} differ: {} against {}", what, a, b)};
}

const Value& Node::input(int index) const {
  shape(index);
  return *inputs[index];
}

const Shape& Node::shape(int index) const {
  if (!has(index)) throw Malformed{fmt::format("its input {} is missing", index + 1)};
  const std::optional<Shape>& known = inputs[index]->shape;
  if (!known) throw Unresolved{index};
  return *known;
}

const Shape& Node::shape(int index, int least_rank, int most_rank) const {
  const Shape& known = shape(index);
  const Count rank = std::ssize(known);
  if (rank < least_rank || rank > most_rank) {
    throw Malformed{fmt::format("its input {} has {} axes, but needs at {} {}", index + 1, rank,
                                rank < least_rank ? "least" : "most",
                                rank < least_rank ? least_rank : most_rank)};
  }
  return known;
}

const Data& Node::data(int index) const {
  const std::optional<Data>& known = input(index).data;
  if (!known) throw Unresolved{};
  return *known;
}

Shape Node::integers(int index) const {
  Shape numbers;
  for (const double number : data(index)) numbers.push_back(to_count(number));
  return numbers;
}

double Node::scalar(int index) const {
  if (data(index).size() != 1) {
    throw Malformed{fmt::format("its input {} is not a single number", index + 1)};
  }
  return data(index).front();
}

std::optional<Count> Node::known_count(int index) const {
  if (!has(index) || !inputs[index]->data) return std::nullopt;
  return to_count(scalar(index));
}

const ::onnx::AttributeProto* Node::attribute(std::string_view name) const {
  const auto found = attributes.find(name);
  return found == attributes.end() ? nullptr : found->second;
}

Count Node::integer(std::string_view name) const {
  if (attribute(name) == nullptr) throw Malformed{fmt::format("it lacks the attribute '{}'", name)};
  return attribute(name)->i();
}

Count Node::integer(std::string_view name, Count fallback) const {
  return attribute(name) == nullptr ? fallback : integer(name);
}

Count Node::positive(std::string_view name) const {
  const Count number = integer(name);
  if (number < 1) throw Malformed{fmt::format("its '{}' is {}, not 1 or more", name, number)};
  return number;
}

Shape Node::integers(std::string_view name, Shape fallback) const {
  const ::onnx::AttributeProto* found = attribute(name);
  if (found == nullptr || found->ints().empty()) return fallback;
  return {found->ints().begin(), found->ints().end()};
}

Data Node::reals(std::string_view name) const {
  const ::onnx::AttributeProto* found = attribute(name);
  if (found == nullptr) return {};
  return found->has_f() ? Data{found->f()} : Data(found->floats().begin(), found->floats().end());
}

std::string Node::text(std::string_view name, const std::string& fallback) const {
  const ::onnx::AttributeProto* found = attribute(name);
  return found == nullptr || found->s().empty() ? fallback : found->s();
}

std::optional<Shape> Node::list(std::string_view name, int index) const {
  if (has(index)) return integers(index);
  if (attribute(name) == nullptr) return std::nullopt;
  return integers(name, {});
}

bool Node::wants(int output) const {
  return output < std::ssize(outputs) && outputs[output].tensor >= 0;
}

Value& Node::set_output(int index, Shape shape, const Value& like) {
  Value& output = set_output(index, std::move(shape), like.type);
  output.format = like.format;
  return output;
}

Value& Node::set_output(int index, Shape shape, int type) {
  if (std::ssize(shape) > kMaxRank) {
    throw Malformed{fmt::format("its output has {} axes; the limit is {}", shape.size(), kMaxRank)};
  }
  if (std::ranges::any_of(shape, [](Count size) { return size < 0; })) {
    throw Malformed{"its output would have a negative size: " + format_shape(shape)};
  }
  elements(shape);  // Refuses a count that overflows.
  if (index >= std::ssize(outputs)) outputs.resize(index + 1);
  outputs[index].shape = std::move(shape);
  outputs[index].set_type(type);
  return outputs[index];
}

void Node::fold(int output, const std::function<double(const Shape&)>& element) {
  Value& value = outputs.at(output);
  Data folded;
  const auto add = [&](const Shape& position) { folded.push_back(element(position)); };
  if (value.shape && for_each_position(*value.shape, add)) value.data = std::move(folded);
}

void Node::fold_away() {
  result.treatment = Treatment::folded;
  result.reason.clear();
  result.layers.clear();
  for (Value& output : outputs) output.constant = true;
}

void Node::leave_unmodelled(std::string reason) {
  result.treatment = Treatment::not_modelled;
  result.reason = std::move(reason);
  result.layers.clear();
}

Count per_head(Count hidden, Count heads) {
  require(heads > 0 && hidden % heads == 0, "its heads do not divide its hidden size");
  return hidden / heads;
}

int axis_in(Count axis, std::size_t rank) {
  const auto count = static_cast<Count>(rank);
  if (axis < -count || axis >= count) {
    throw Malformed{fmt::format("it names axis {}, but there are {}", axis, rank)};
  }
  return static_cast<int>(axis < 0 ? axis + count : axis);
}

std::vector<bool> axes_in(const Shape& axes, std::size_t rank) {
  std::vector<bool> named(rank);
  for (const Count axis : axes) named[axis_in(axis, rank)] = true;
  return named;
}

Shape broadcast(const Shape& a, const Shape& b) {
  if (a.size() < b.size()) return broadcast(b, a);
  Shape both = a;
  for (std::size_t axis = 0; axis < b.size(); ++axis) {
    Count& size = both[a.size() - b.size() + axis];
    if (size == 1) size = b[axis];
    if (b[axis] != size && b[axis] != 1) {
      throw Malformed{fmt::format("{} and {} do not broadcast", format_shape(a), format_shape(b))};
    }
  }
  return both;
}

}  // namespace tilewright::onnx_import

#include <algorithm>
#include <cctype>

#include "io/onnx/bounds.h"
#include "io/onnx/layers.h"
#include "io/onnx/operators/operators.h"

namespace tilewright::onnx_import {
namespace {

// A tensor with one label per axis. The axes of an ellipsis have labels below any letter, counted
// from the last, so that they line up as broadcasting needs.
struct Labelled {
  Value value;
  std::string labels;

  bool has(char label) const { return labels.find(label) != std::string::npos; }
};

using LabelSizes = std::map<char, Count>;

std::string expand(std::string term, Count hidden_axes) {
  const std::size_t dots = term.find("...");
  if (dots != std::string::npos) term.erase(dots, 3);
  require(std::ranges::all_of(term, [](unsigned char c) { return std::isalpha(c) != 0; }),
          "its equation holds more than letters, commas, '...' and one '->'");
  for (Count axis = 1; dots != std::string::npos && axis <= hidden_axes; ++axis) {
    term.insert(dots, 1, static_cast<char>(axis));
  }
  return term;
}

std::vector<Labelled> read_factors(const Node& node, std::string terms, LabelSizes& sizes) {
  require(std::ranges::count(terms, ',') + 1 == node.input_count(),
          "its equation does not have one term for each input");
  require(node.input_count() <= kMaxOperands, "it has more than 16 inputs");
  std::vector<Labelled> factors;
  for (int i = 0; i < node.input_count(); ++i) {
    const std::string term = terms.substr(0, terms.find(','));
    terms.erase(0, term.size() + 1);
    const Shape& shape = node.shape(i);
    Labelled factor{node.input(i), expand(term, std::ssize(shape) - std::ssize(term) + 3)};
    require(factor.labels.size() == shape.size(), "its equation does not fit its inputs' axes");
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      Count& size = sizes.try_emplace(factor.labels[axis], 1).first->second;
      size = broadcast({size}, {shape[axis]}).front();
    }
    factors.push_back(std::move(factor));
  }
  return factors;
}

Shape shape_for(const std::string& labels, const LabelSizes& sizes) {
  Shape shape;
  for (const char label : labels) {
    require(sizes.contains(label), "its output has a label that no input has");
    require(std::ranges::count(labels, label) == 1, "its output has a label twice");
    shape.push_back(sizes.at(label));
  }
  return shape;
}

// A broadcast axis has no index, and a diagonal has one.
Access access(const Labelled& tensor, const std::map<char, int>& dimensions,
              const LabelSizes& sizes) {
  std::vector<int> axes;
  for (std::size_t axis = 0; axis < tensor.labels.size(); ++axis) {
    const char label = tensor.labels[axis];
    if (tensor.labels.find(label) == axis && shape_of(tensor.value)[axis] == sizes.at(label)) {
      axes.push_back(dimensions.at(label));
    }
  }
  return {tensor.value, Box::along(axes)};
}

// Names each dimension for its part in a matrix product. `second` is null for a plain sum.
void contract(Node& node, const std::string& step, const Labelled& output, const Labelled& first,
              const Labelled* second, const LabelSizes& sizes) {
  std::map<char, std::string> parts;
  for (const auto& [label, size] : sizes) {
    const bool left = first.has(label);
    const bool right = second != nullptr && second->has(label);
    if (left || right) parts[!output.has(label) ? 'k' : !right ? 'm' : left ? 'b' : 'n'] += label;
  }
  Box box;
  std::map<char, int> dimensions;
  for (const char name : {'b', 'm', 'n', 'k'}) {
    const std::string& labels = parts[name];
    for (std::size_t i = 0; i < labels.size(); ++i) {
      dimensions[labels[i]] =
          box.add(name + (labels.size() > 1 ? std::to_string(i) : ""), sizes.at(labels[i]));
    }
  }
  const Access result = access(output, dimensions, sizes);
  const Access left = access(first, dimensions, sizes);
  if (second == nullptr) {
    box.add_layer(node, step, LayerKind::pooling, result, {left});
  } else {
    box.add_product(node, step, result, left, access(*second, dimensions, sizes));
  }
}

// Three factors or more are multiplied in pairs, from the left.
void einsum(Node& node) {
  std::string equation = node.text("equation", "");
  std::erase(equation, ' ');
  const std::size_t arrow = equation.find("->");
  const std::string terms = equation.substr(0, arrow);
  LabelSizes sizes;
  const std::vector<Labelled> factors = read_factors(node, terms, sizes);
  std::string result = "...";
  Count hidden_axes = 0;
  for (const auto& [label, size] : sizes) {
    if (label <= kMaxRank) ++hidden_axes;
    if (label > kMaxRank && std::ranges::count(terms, label) == 1) result += label;
  }
  result = expand(arrow == std::string::npos ? result : equation.substr(arrow + 2), hidden_axes);
  const Labelled output{node.set_output(0, shape_for(result, sizes), node.input(0).type), result};

  Labelled so_far = factors.front();
  if (factors.size() == 1) {
    if (result.size() == sizes.size()) return node.only_move_data();
    return contract(node, "", output, so_far, nullptr, sizes);
  }
  for (auto next = factors.begin() + 1; next + 1 != factors.end(); ++next) {
    std::string kept;
    for (const auto& entry : sizes) {
      const auto has = [&](const Labelled& tensor) { return tensor.has(entry.first); };
      const bool needed = has(output) || std::any_of(next + 1, factors.end(), has);
      if (needed && (has(so_far) || has(*next))) kept += entry.first;
    }
    const Labelled partial{output.value.inner(shape_for(kept, sizes)), kept};
    contract(node, "part", partial, so_far, &*next, sizes);
    so_far = partial;
  }
  contract(node, "", output, so_far, &factors.back(), sizes);
}

}  // namespace

void add_einsum_rules(Rules& rules) { rules.add_product("Einsum", einsum); }

}  // namespace tilewright::onnx_import

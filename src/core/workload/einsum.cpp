#include "core/workload/einsum.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <utility>

#include "core/base/text.h"

namespace tilewright {
namespace {

// Every byte of a character beyond ASCII counts as a letter.
bool is_letter(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || (c & 0x80) != 0;
}

bool continues_name(char c) { return is_letter(c) || is_digit(c) || c == '\''; }

class Parser {
 public:
  Parser(std::string_view text, const SourceLocation& where) : text_(text), rest_(text) {
    layer_.where = where;
  }

  Layer parse() {
    operand();
    const std::size_t kept_dimensions = layer_.dimensions.size();
    const bool sums = take("+=");
    const bool selects = !sums && (take("max=") || take("min="));
    if (!sums && !selects && !take("=")) expected("'+=', '=' or 'max='");
    bool multiplies = true;
    for (operand(); !at_end(); operand()) {
      if (take("*")) continue;
      if (!take("+") && !take("-") && !take("/")) expected("'*', '+' or the end");
      multiplies = false;
    }
    const bool reduces = layer_.dimensions.size() > kept_dimensions;
    const bool several = layer_.operands.size() > 2;
    if (several && !multiplies && reduces) {
      refuse("it reduces over a sum of operands",
             "write the sum and the reduction as two layers, or give it as a product");
    }
    layer_.kind = several && multiplies && !selects && (sums || reduces) ? LayerKind::product
                  : reduces                                              ? LayerKind::pooling
                                                                         : LayerKind::elementwise;
    layer_.operands[0].role = Role::output;
    if (layer_.kind == LayerKind::product) layer_.operands[1].role = Role::weight;
    return std::move(layer_);
  }

 private:
  [[noreturn]] void refuse(const std::string& cause, const std::string& remedy) const {
    throw BadInput(layer_.where, fmt::format("in the einsum '{:.200}', {}", text_, cause), remedy);
  }

  [[noreturn]] void expected(const char* what) {
    refuse(at_end() ? fmt::format("{} is missing at the end", what)
                    : fmt::format("{} should stand before '{:.20}'", what, rest_),
           "follow the form \"O[k,x] += W[k,r] * I[2*x+r]\"");
  }

  bool at_end() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
    return rest_.empty();
  }

  bool next_is(bool (*kind)(char)) { return !at_end() && kind(rest_.front()); }

  bool take(std::string_view token) {
    if (at_end() || !rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  std::string name(const char* what) {
    if (!next_is(is_letter)) expected(what);
    std::string found{rest_.begin(), std::ranges::find_if_not(rest_, continues_name)};
    rest_.remove_prefix(found.size());
    return found;
  }

  Count number() {
    if (!next_is(is_digit)) expected("a number");
    Count value = 0;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
    if (error != std::errc{})
      refuse("a number overflows: it exceeds 2^63 - 1", "use a smaller one");
    rest_.remove_prefix(end - rest_.data());
    return value;
  }

  int dimension() {
    const std::string found = name("a dimension");
    if (const auto known = layer_.find_dimension(found)) return *known;
    if (std::ssize(layer_.dimensions) == kMaxDimensions) {
      refuse("there are too many dimensions", fmt::format("use at most {}", kMaxDimensions));
    }
    layer_.dimensions.push_back({found});
    return static_cast<int>(layer_.dimensions.size()) - 1;
  }

  // "x", "2*x", "2x", "x*2", or the constant 0.
  void term(Index& index) {
    Count coefficient = 1;
    if (next_is(is_digit)) {
      coefficient = number();
      if (!take("*") && !next_is(is_letter)) {
        if (coefficient == 0) return;
        refuse("an index adds a constant", "leave it out: a shift changes no count");
      }
    }
    const int found = dimension();
    if (take("*")) coefficient = times(coefficient, number());
    index.terms.push_back({found, coefficient});
  }

  Index index() {
    Index index;
    do {
      term(index);
      while (take("-")) {
        if (next_is(is_letter)) {
          refuse("an index subtracts a dimension", "add it instead: a mirror changes no count");
        }
        index.pad_before = plus(index.pad_before, number());
      }
    } while (take("+"));
    return index;
  }

  void operand() {
    if (std::ssize(layer_.operands) == kMaxOperands) {
      refuse("there are too many operands", fmt::format("use at most {}", kMaxOperands));
    }
    Operand operand{.name = name("an operand")};
    while (take("[")) {
      if (take("]")) continue;
      do {
        if (std::ssize(operand.indices) == kMaxDimensions) {
          refuse("an operand has too many axes", fmt::format("use at most {}", kMaxDimensions));
        }
        operand.indices.push_back(index());
      } while (take(","));
      if (!take("]")) expected("']'");
    }
    layer_.operands.push_back(std::move(operand));
  }

  std::string_view text_;
  std::string_view rest_;
  Layer layer_;
};

std::string format_operand(const Layer& layer, const Operand& operand) {
  std::vector<std::string> indices;
  for (const Index& index : operand.indices) {
    std::string text;
    for (const Term& term : index.terms) {
      if (!text.empty()) text += '+';
      if (term.coefficient != 1) text += fmt::format("{}*", term.coefficient);
      text += layer.dimensions[term.dimension].name;
    }
    indices.push_back(text.empty() ? "0" : text);
  }
  return fmt::format("{}[{}]", operand.name, fmt::join(indices, ","));
}

}  // namespace

Layer parse_einsum(std::string_view text, const SourceLocation& where) {
  return Parser{text, where}.parse();
}

std::string format_einsum(const Layer& layer) {
  const auto op_has = [&](const char* word) { return layer.op.find(word) != std::string::npos; };
  const char* sign = "+=";
  if (layer.kind == LayerKind::pooling && (op_has("Max") || op_has("MAX"))) sign = "max=";
  if (layer.kind == LayerKind::elementwise) sign = "=";
  bool adds = layer.kind == LayerKind::elementwise && !op_has("Mul") && !op_has("MUL");
  for (int d = 0; d < std::ssize(layer.dimensions); ++d) {
    adds = adds && layer.output().index_with(d) != nullptr;
  }
  std::vector<std::string> right;
  for (std::size_t o = 1; o < layer.operands.size(); ++o) {
    right.push_back(format_operand(layer, layer.operands[o]));
  }
  return fmt::format("{} {} {}", format_operand(layer, layer.output()), sign,
                     fmt::join(right, adds ? " + " : " * "));
}

bool is_identifier(std::string_view name) {
  return !name.empty() && is_letter(name.front()) && std::ranges::all_of(name, continues_name);
}

}  // namespace tilewright

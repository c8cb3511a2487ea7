#include <fmt/format.h>

#include <algorithm>

#include "core/base/units.h"
#include "core/workload/einsum.h"
#include "io/native/keys.h"
#include "io/native/read_layer.h"

namespace tilewright::native {
namespace {

class Expression {
 public:
  Expression(const Yaml& value, const Symbols& symbols)
      : value_(value), symbols_(symbols), rest_(value.text()) {}

  Count whole() {
    const Count result = sum();
    if (!rest_.empty()) malformed();
    return result;
  }

 private:
  [[noreturn]] void refuse(const std::string& cause, const std::string& remedy) const {
    value_.fail(fmt::format("'{}' is '{:.60}', {}", value_.key(), value_.text(), cause), remedy);
  }

  [[noreturn]] void malformed() const {
    refuse("which is no whole number", "give one, or an expression such as '(size + 1) / 2'");
  }

  void check(bool overflows) const {
    if (overflows) refuse("which overflows: it exceeds 2^63 - 1", "use smaller sizes");
  }

  bool take(char sign) {
    while (rest_.starts_with(' ')) rest_.remove_prefix(1);
    if (!rest_.starts_with(sign)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  Count sum() {
    for (Count result = product();;) {
      if (take('+')) {
        check(__builtin_add_overflow(result, product(), &result));
      } else if (take('-')) {
        check(__builtin_sub_overflow(result, product(), &result));
      } else {
        return result;
      }
    }
  }

  Count product() {
    for (Count result = atom();;) {
      if (take('*')) {
        check(__builtin_mul_overflow(result, atom(), &result));
      } else if (take('/')) {
        const Count divisor = atom();
        if (divisor < 1) refuse("which divides by zero or less", "divide by 1 or more");
        result = result / divisor - (result % divisor < 0 ? 1 : 0);
      } else {
        return result;
      }
    }
  }

  Count atom() {
    if (take('(')) {
      if (++depth_ > kMaxYamlDepth) refuse("which is nested too deeply", "name a part in 'dims'");
      const Count result = sum();
      if (!take(')')) malformed();
      --depth_;
      return result;
    }
    const std::string word{rest_.substr(0, rest_.find_first_of(" +-*/()"))};
    rest_.remove_prefix(word.size());
    if (const auto number = parse_count(word)) return *number;
    if (const auto symbol = symbols_.find(word); symbol != symbols_.end()) return symbol->second;
    if (!is_identifier(word)) malformed();
    Keys names;
    for (const auto& symbol : symbols_) names.push_back(symbol.first);
    refuse(fmt::format("but 'dims' has no '{}'", word),
           names.empty() ? "give a number, or add the name to 'dims'" : suggest(word, names));
  }

  const Yaml& value_;
  const Symbols& symbols_;
  std::string_view rest_;
  int depth_ = 0;
};

// The axes of each declared tensor that --shape names, with the sizes that it gives.
struct GivenAxis {
  std::string tensor;
  Yaml axis;
  Count size;
};

std::vector<GivenAxis> given_axes(const Yaml& root, const LoadOptions& options) {
  std::vector<GivenAxis> given;
  for (const Yaml& tensor : optional(root, "tensors").items()) {
    const auto shape = options.shapes.find(tensor.at("name").text());
    if (shape == options.shapes.end()) continue;
    const std::vector<Yaml> axes = optional(tensor, "shape").items();
    if (axes.size() != shape->second.size()) {
      tensor.fail(fmt::format("'{}' has {} axes, but --shape gives {}", shape->first, axes.size(),
                              shape->second.size()),
                  "give one size for each");
    }
    for (std::size_t i = 0; i < axes.size(); ++i) {
      given.push_back({shape->first, axes[i], shape->second[i]});
    }
  }
  return given;
}

template <class Value>
void note_unmatched(const char* flag, const std::map<std::string, Value>& given, const Keys& known,
                    const Yaml& root, Notices& notices) {
  for (const auto& [name, value] : given) {
    if (std::ranges::count(known, name) > 0) continue;
    notices.push_back(
        located({root.where().file}, fmt::format("{} {} matches nothing and has no effect; {}",
                                                 flag, name, suggest(name, known))));
  }
}

}  // namespace

Count evaluate(const Yaml& value, const Symbols& symbols, Count least) {
  if (!value.is_scalar() || parse_count(value.text()) || parse_number(value.text())) {
    return value.count(least);
  }
  const Count result = Expression{value, symbols}.whole();
  if (result >= least) return result;
  value.fail(fmt::format("'{}' is '{}', which comes to {}", value.key(), value.text(), result),
             fmt::format("it must be {} or more", least));
}

Symbols read_symbols(const Yaml& root, const LoadOptions& options, Notices& notices) {
  Symbols given = options.dims;
  for (const GivenAxis& axis : given_axes(root, options))
    given.emplace(axis.axis.text(), axis.size);

  const Yaml dims = optional(root, "dims");
  Keys names;
  Keys open;
  for (const Yaml& dim : dims.entries()) {
    names.push_back(dim.key());
    if (dim.is_null() && !given.contains(dim.key())) open.push_back("--dim " + dim.key() + "=N");
  }
  if (!open.empty())
    dims.fail("some sizes are left open", fmt::format("give {}", fmt::join(open, " ")));

  Symbols symbols;
  for (const Yaml& dim : dims.entries()) {
    const auto value = given.find(dim.key());
    symbols[dim.key()] = value != given.end() ? value->second : evaluate(dim, symbols, 0);
  }
  note_unmatched("--dim", options.dims, names, root, notices);
  Keys tensors;
  for (const Yaml& tensor : optional(root, "tensors").items())
    tensors.push_back(tensor.at("name").text());
  note_unmatched("--shape", options.shapes, tensors, root, notices);
  return symbols;
}

void require_shapes(const Yaml& root, const Symbols& symbols, const LoadOptions& options) {
  for (const auto& [tensor, axis, size] : given_axes(root, options)) {
    if (evaluate(axis, symbols, 0) == size) continue;
    axis.fail(fmt::format("--shape gives '{}' an axis of {}, where it has {}", tensor, size,
                          evaluate(axis, symbols, 0)),
              "--shape sets only axes that are a name in 'dims', and each name has one value");
  }
}

}  // namespace tilewright::native

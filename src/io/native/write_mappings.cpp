#include <algorithm>

#include "core/mapping/alike.h"
#include "io/native/flow.h"
#include "io/native/write.h"

namespace tilewright {
namespace {

using native::Fields;
using Position = std::vector<NestEntry>::const_iterator;

// Each of these writes the entries from `next` that fit on one line, and moves past them.
std::string keep_line(Position& next, Position end) {
  const Mark first = std::get<Mark>(*next);
  native::Keys operands;
  for (; next != end; ++next) {
    const auto* mark = std::get_if<Mark>(&*next);
    if (mark == nullptr || mark->memory != first.memory || mark->slides != first.slides) break;
    operands.push_back(mark->operand);
  }
  Fields line;
  line.add_map("keep", Fields{}.add_names(first.memory, operands));
  return first.slides ? line.block() : line.add("slide", "false").flow();
}

std::string unroll_line(Position& next, Position end) {
  Fields arrays;
  native::Keys seen;
  const auto unrolled = [&]() -> const Loop* {
    const auto* loop = next == end ? nullptr : std::get_if<Loop>(&*next);
    return loop != nullptr && !loop->array.empty() ? loop : nullptr;
  };
  // A map has each key once, and its order is that of the loops.
  while (unrolled() != nullptr && std::ranges::count(seen, unrolled()->array) == 0) {
    seen.push_back(unrolled()->array);
    Fields factors;
    native::Keys dimensions;
    for (const Loop* loop = unrolled(); loop != nullptr; ++next, loop = unrolled()) {
      if (loop->array != seen.back() || std::ranges::count(dimensions, loop->dimension) > 0) break;
      dimensions.push_back(loop->dimension);
      factors.add(loop->dimension, std::to_string(loop->factor));
    }
    arrays.add_map(seen.back(), factors);
  }
  return "unroll: " + arrays.flow();
}

// Writes each distinct nest once. The mappings must outlive it.
class EntryWriter {
 public:
  std::string text_of(const std::string& layer, const Mapping& mapping) {
    const std::size_t number = numbering_.number_of(
        hash_of(mapping), [&](std::size_t known) { return alike(*nests_[known].first, mapping); });
    if (number == nests_.size()) {
      nests_.emplace_back(&mapping, Fields{}.add_items("nest", nest_lines(mapping)).block());
    }
    return (layer.empty() ? "" : "layer: " + yaml_scalar(layer) + '\n') + nests_[number].second;
  }

 private:
  Numbering numbering_;
  std::vector<std::pair<const Mapping*, std::string>> nests_;
};

std::string file_text(const std::vector<std::string>& entries) {
  return native::versioned().add_items("mappings", entries).block() + "\n";
}

}  // namespace

std::vector<std::string> nest_lines(const Mapping& mapping) {
  std::vector<std::string> lines;
  for (auto next = mapping.nest.begin(); next != mapping.nest.end();) {
    const auto* loop = std::get_if<Loop>(&*next);
    if (loop == nullptr) {
      lines.push_back(keep_line(next, mapping.nest.end()));
    } else if (!loop->array.empty()) {
      lines.push_back(unroll_line(next, mapping.nest.end()));
    } else {
      Fields line;
      line.add_map("for", Fields{}.add(loop->dimension, std::to_string(loop->factor)));
      lines.push_back(loop->level.empty() ? line.block()
                                          : line.add_text("level", loop->level).flow());
      ++next;
    }
  }
  return lines;
}

std::string write_mappings(const std::vector<Mapping>& mappings) {
  std::vector<std::string> entries;
  entries.reserve(mappings.size());
  EntryWriter writer;
  for (const Mapping& mapping : mappings) entries.push_back(writer.text_of(mapping.layer, mapping));
  return file_text(entries);
}

std::string write_directives(const NamedDirectives& layers) {
  std::vector<std::string> entries;
  entries.reserve(layers.size());
  EntryWriter writer;
  for (const auto& [name, directive] : layers) {
    entries.push_back(
        directive.mapping
            ? writer.text_of(name, *directive.mapping)
            : native::constraint_fields(directive.constraints, Fields{}.add_text("layer", name))
                  .block());
  }
  return file_text(entries);
}

}  // namespace tilewright

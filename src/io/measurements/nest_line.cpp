#include <fmt/format.h>

#include <algorithm>

#include "core/base/units.h"
#include "io/measurements/measurements.h"
#include "io/measurements/words.h"
#include "io/native/keys.h"

namespace tilewright {
namespace {

constexpr auto kNowhere = std::string_view::npos;
constexpr const char* kRemedy =
    "write loops and marks outermost first, as in 'k4 [sram] c8 k16@columns [registers: weight] "
    "p7'";

// "sram", or "sram: weight input".
void add_marks(std::string_view text, const Problem& problem, Mapping& mapping) {
  const std::vector<std::string> words = words_of(text, ":+");
  if (words.empty()) throw BadInput(mapping.where, "a mark names no memory", kRemedy);
  const std::string memory = spelt_as(words.front(), problem.memories);
  const auto add = [&](const std::string& operand) {
    mapping.nest.emplace_back(Mark{memory, operand, true, mapping.where.line});
  };
  for (std::size_t w = 1; w < words.size(); ++w) {
    const std::optional<Role> role = native::role_named(words[w]);
    add(role ? std::string{name_of(*role)} : spelt_as(words[w], problem.layer.operands));
  }
  if (words.size() > 1) return;
  const auto held = std::ranges::find(problem.memories, memory, &Memory::name);
  for (const Role role : kRoles) {
    // A memory that is not there gets its marks too, and the nest's reader names the fault.
    if (held == problem.memories.end() || held->holds[role]) add(std::string{name_of(role)});
  }
}

// "k16", "k=16" or "k16@columns".
void add_loop(std::string_view word, const Problem& problem, Mapping& mapping) {
  const std::size_t at = word.find('@');
  const std::string_view loop = word.substr(0, at);
  const std::size_t sign = loop.find_first_of("=:");
  const std::size_t end = sign != kNowhere ? sign : loop.find_last_not_of("0123456789") + 1;
  const std::optional<Count> factor = parse_count(loop.substr(sign != kNowhere ? end + 1 : end));
  if (end == 0 || !factor || word.ends_with('@')) {
    throw BadInput(mapping.where, fmt::format("'{:.40}' in the mapping is no loop", word), kRemedy);
  }
  mapping.nest.emplace_back(Loop{
      spelt_as(loop.substr(0, end), problem.layer.dimensions), *factor,
      at == kNowhere ? "" : spelt_as(word.substr(at + 1), problem.arrays), mapping.where.line});
}

}  // namespace

Mapping parse_nest_line(std::string_view text, const Problem& problem,
                        const SourceLocation& where) {
  Mapping mapping{.layer = problem.layer.name, .where = where};
  while (true) {
    const std::size_t open = text.find('[');
    for (const std::string& word : words_of(text.substr(0, open))) add_loop(word, problem, mapping);
    if (open == kNowhere) return mapping;
    const std::size_t close = text.find(']', open);
    if (close == kNowhere) throw BadInput(where, "a '[' in the mapping is never closed", kRemedy);
    add_marks(text.substr(open + 1, close - open - 1), problem, mapping);
    text.remove_prefix(close + 1);
  }
}

}  // namespace tilewright

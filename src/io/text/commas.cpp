#include "io/text/commas.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/text.h"
#include "core/base/units.h"

namespace tilewright {
namespace {

// Whether the comma before an item could as well stand between thousands.
bool may_continue(const Yaml& head, const Yaml& tail) {
  return tail.abuts() && head.is_scalar() &&
         grouped_length(head.text() + ',' + tail.text(), ",") > head.text().size();
}

std::string remedy_for(const Yaml& head, const Yaml& tail) {
  return fmt::format("write '{0}{1}' for one value, or '{0}, {1}' for two", head.text(),
                     tail.text());
}

bool note_first(const Yaml& value, Notices& notices) {
  if (!value.is_list() && !value.is_map()) return false;
  const std::vector<Yaml> parts = value.is_map() ? value.entries() : value.items();
  for (std::size_t i = 0; i < parts.size(); ++i) {
    if (note_first(parts[i], notices)) return true;
    if (i == 0 || !may_continue(parts[i - 1], parts[i])) continue;
    notices.push_back(located(parts[i].where(),
                              fmt::format("'{},{}' is read as two values; {}", parts[i - 1].text(),
                                          parts[i].text(), remedy_for(parts[i - 1], parts[i]))));
    return true;
  }
  return false;
}

}  // namespace

void refuse_doubtful_commas(const Yaml& list) {
  const std::vector<Yaml> items = list.items();
  const bool spaced = std::ranges::count_if(items, &Yaml::abuts) + 1 < std::ssize(items);
  for (std::size_t i = 1; i < items.size(); ++i) {
    const Yaml& head = items[i - 1];
    const Yaml& tail = items[i];
    if (!may_continue(head, tail) || (!spaced && parse_number(tail.text()))) continue;
    tail.fail(
        fmt::format("'{},{}' is ambiguous: its comma may mark thousands", head.text(), tail.text()),
        remedy_for(head, tail));
  }
}

void note_doubtful_comma(const Yaml& root, Notices& notices) { note_first(root, notices); }

}  // namespace tilewright

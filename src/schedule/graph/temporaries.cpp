#include "schedule/graph/temporaries.h"

#include <algorithm>

namespace tilewright::schedule {

void Temporaries::add(int value, const std::string& operand, Count elements) {
  entries_.push_back({value, operand, elements});
}

int Temporaries::read(const Operand& operand, Count elements) {
  const auto named = [&](const Entry& entry) { return entry.operand == operand.name; };
  // What a softmax has already consumed is not the values of its attention, whatever its size.
  const auto sized = [&](const Entry& entry) {
    return entry.elements == elements && !entry.taken &&
           !(entry.read && operand.role == Role::weight);
  };
  auto latest = std::find_if(entries_.rbegin(), entries_.rend(), named);
  if (latest == entries_.rend()) latest = std::find_if(entries_.rbegin(), entries_.rend(), sized);
  if (latest != entries_.rend()) {
    latest->read = latest->taken = true;
    return latest->value;
  }
  // Queries, keys and values may be parts of one projection.
  const auto whole = std::ranges::find_if(
      entries_, [&](const Entry& entry) { return entry.elements >= elements; });
  return whole == entries_.end() ? kNone : whole->value;
}

void Temporaries::end_layer() {
  for (Entry& entry : entries_) entry.taken = false;
}

}  // namespace tilewright::schedule

#include "core/mapping/constraints.h"

namespace tilewright {

Constraints operator&(Constraints a, const Constraints& b) {
  if (!a.loops.empty() && !b.loops.empty()) {
    throw BadInput(b.where, "the innermost loops are pinned twice", "pin them in one place");
  }
  const auto append = [](auto& to, const auto& from) {
    to.insert(to.end(), from.begin(), from.end());
  };
  a.even = a.even || b.even;
  a.divisors = a.divisors || b.divisors;
  a.bypass = a.bypass && b.bypass;
  append(a.arrays, b.arrays);
  append(a.memories, b.memories);
  append(a.loops, b.loops);
  append(a.marks, b.marks);
  if (!b.where.file.empty()) a.where = b.where;
  return a;
}

}  // namespace tilewright

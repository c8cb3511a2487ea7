#include "model/traffic/index_set.h"

#include <algorithm>

#include "core/base/error.h"

namespace tilewright {
namespace {

constexpr std::size_t kMaxRuns = std::size_t{1} << 22;

[[noreturn]] void too_many_runs() {
  throw BadInput({}, "a strided window breaks one axis into more than 4,194,304 separate runs",
                 "split the layer along that axis");
}

}  // namespace

void IndexSet::append(Run run) {
  if (!empty() && run.begin <= end()) {
    runs_.back().end = std::max(end(), run.end);
    return;
  }
  if (runs_.size() == kMaxRuns) too_many_runs();
  runs_.push_back(run);
}

IndexSet IndexSet::run(Count begin, Count end) {
  IndexSet set;
  if (begin < end) set.runs_.push_back({begin, end});
  return set;
}

Count IndexSet::size_within(Count begin, Count end) const {
  Count size = 0;
  for_each_run(begin, end, [&](Count length) { size += length; });
  return size;
}

IndexSet IndexSet::shifted(Count offset) const {
  IndexSet set = *this;
  for (Run& run : set.runs_) run = {run.begin + offset, run.end + offset};
  return set;
}

IndexSet IndexSet::joined(const IndexSet& other) const {
  IndexSet set;
  auto a = runs_.begin();
  auto b = other.runs_.begin();
  while (a != runs_.end() || b != other.runs_.end()) {
    const bool first = b == other.runs_.end() || (a != runs_.end() && a->begin < b->begin);
    set.append(first ? *a++ : *b++);
  }
  return set;
}

IndexSet IndexSet::without(const IndexSet& other) const {
  IndexSet set;
  auto cut = other.runs_.begin();
  for (Run run : runs_) {
    for (; cut != other.runs_.end() && cut->begin < run.end; ++cut) {
      if (cut->begin > run.begin) set.runs_.push_back({run.begin, cut->begin});
      run.begin = std::max(run.begin, cut->end);
      if (cut->end > run.end) break;
    }
    if (run.begin < run.end) set.runs_.push_back(run);
  }
  return set;
}

IndexSet IndexSet::repeated(Count copies, Count step) const {
  if (copies == 0 || empty()) return {};
  if (runs_.size() == 1 && end() - begin() >= step)
    return run(begin(), end() + (copies - 1) * step);
  IndexSet set = *this;
  if (end() - begin() < step) {
    if (copies > static_cast<Count>(kMaxRuns / runs_.size())) too_many_runs();
    set.runs_.reserve(runs_.size() * copies);
    for (Count offset = step; offset < copies * step; offset += step) {
      for (const Run& run : runs_) set.runs_.push_back({run.begin + offset, run.end + offset});
    }
    return set;
  }
  for (Count have = 1; have < copies;) {
    const Count more = std::min(have, copies - have);
    set = set.joined(set.shifted(more * step));
    have += more;
  }
  return set;
}

}  // namespace tilewright

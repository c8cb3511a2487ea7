#include "core/schedule/plan.h"

#include <fmt/format.h>

#include "core/base/error.h"

namespace tilewright {
namespace {

[[noreturn]] void reject(const Buffer& buffer, const std::string& fault, std::string remedy) {
  throw BadInput{{}, fmt::format("buffer '{}' {}", buffer.name, fault), std::move(remedy)};
}

void require_bytes(const Buffer& buffer, std::string_view what, Count value, Count least) {
  if (value >= least && value <= kMaxTotalBytes) return;
  reject(buffer, fmt::format("has {} {}", what, value),
         fmt::format("give a number from {} to 2^60", least));
}

void validate_gaps(const Buffer& buffer) {
  Count free_from = buffer.first;
  for (const Gap& gap : buffer.gaps) {
    if (gap.last < gap.first) {
      reject(buffer, "has a gap that covers no step", "let the gap end after it starts");
    }
    if (gap.first < buffer.first || gap.last > buffer.last) {
      reject(buffer, "has a gap outside its life", "shorten the gap, or lengthen the life");
    }
    if (gap.first < free_from) {
      reject(buffer, "has gaps that overlap or are out of order", "list disjoint gaps in order");
    }
    if (gap.low < 0 || gap.high < gap.low || gap.high > buffer.size) {
      reject(buffer, fmt::format("keeps bytes {}:{} in a gap", gap.low, gap.high),
             fmt::format("keep a range within 0:{}", buffer.size));
    }
    free_from = gap.last + 1;
  }
}

}  // namespace

void validate(const Buffer& buffer) {
  require_bytes(buffer, "size", buffer.size, 0);
  require_bytes(buffer, "alignment", buffer.alignment, 1);
  if (buffer.last < buffer.first) {
    reject(buffer, "is live at no step", "let its life end after it starts");
  }
  if (buffer.first < -kMaxStep || buffer.last > kMaxStep) {
    reject(buffer, "is live beyond step 2^62", "use smaller step numbers");
  }
  if (buffer.hint) require_bytes(buffer, "hint", *buffer.hint, 0);
  if (buffer.offset) {
    require_bytes(buffer, "offset", *buffer.offset, 0);
    if (*buffer.offset % buffer.alignment != 0) {
      reject(buffer,
             fmt::format("is fixed at {}, which is no multiple of its alignment, {}",
                         *buffer.offset, buffer.alignment),
             "change the offset or the alignment");
    }
  }
  validate_gaps(buffer);
}

void validate(const AllocationProblem& problem) {
  Count total = 0;
  for (const Buffer& buffer : problem.buffers) {
    validate(buffer);
    total += buffer.size + buffer.alignment - 1;
    if (total > kMaxTotalBytes) {
      throw BadInput{{}, "the buffers add up to more than 2^60 bytes", "use a larger unit"};
    }
  }
  const auto exists = [&](int index) { return index >= 0 && index < std::ssize(problem.buffers); };
  for (const Sharing& sharing : problem.sharing) {
    if (!exists(sharing.input) || !exists(sharing.output) || sharing.distance < 0) {
      throw BadInput{{},
                     fmt::format("buffers {} and {} cannot share at a distance of {}",
                                 sharing.input, sharing.output, sharing.distance),
                     "name two buffers of the problem, and a distance of 0 or more"};
    }
  }
}

}  // namespace tilewright

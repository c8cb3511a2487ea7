#include "random_buffers.h"

#include <algorithm>
#include <string>

namespace tilewright::testing {
namespace {

bool holds(const Buffer& buffer, Count step, Count byte) {
  if (step < buffer.first || step > buffer.last) return false;
  for (const Gap& gap : buffer.gaps) {
    if (gap.first <= step && step <= gap.last) return gap.low <= byte && byte < gap.high;
  }
  return 0 <= byte && byte < buffer.size;
}

bool aliased(const AllocationProblem& problem, int a, int b) {
  std::vector<bool> reached(problem.buffers.size());
  reached[a] = true;
  for (std::size_t round = 0; round < problem.sharing.size(); ++round) {
    for (const Sharing& sharing : problem.sharing) {
      if (sharing.kind == Share::alias && (reached[sharing.input] || reached[sharing.output])) {
        reached[sharing.input] = reached[sharing.output] = true;
      }
    }
  }
  return reached[b];
}

void add_gaps(Dice& dice, Buffer& buffer, bool windows) {
  for (Count from = buffer.first; from <= buffer.last && dice.one_in(2);) {
    Gap gap{.first = dice.between(from, buffer.last)};
    gap.last = dice.between(gap.first, std::min(gap.first + 1, buffer.last));
    if (dice.one_in(2)) {
      gap.low = windows ? dice.between(0, buffer.size) : 0;
      gap.high = dice.between(gap.low, buffer.size);
    }
    buffer.gaps.push_back(gap);
    from = gap.last + 1;
  }
}

class BruteForce {
 public:
  BruteForce(const AllocationProblem& problem, Count limit)
      : problem_(problem), count_(problem.buffers.size()), limit_(limit), offsets_(count_) {
    known_.assign(count_ * count_ * (2 * limit + 1), -1);
  }

  bool fits(Count arena, std::size_t index = 0) {
    if (index == count_) return true;
    const Buffer& buffer = problem_.buffers[index];
    for (Count offset = 0; offset + buffer.size <= arena; offset += buffer.alignment) {
      if (offset != buffer.offset.value_or(offset)) continue;
      offsets_[index] = offset;
      std::size_t other = 0;
      while (other < index && !clash(index, other)) ++other;
      if (other == index && fits(arena, index + 1)) return true;
    }
    return false;
  }

 private:
  bool clash(std::size_t a, std::size_t b) {
    int& known = known_[(a * count_ + b) * (2 * limit_ + 1) + limit_ + offsets_[a] - offsets_[b]];
    if (known < 0) known = collide(problem_, a, offsets_[a], b, offsets_[b]) ? 1 : 0;
    return known == 1;
  }

  const AllocationProblem& problem_;
  std::size_t count_;
  Count limit_;
  std::vector<Count> offsets_;
  std::vector<int> known_;
};

}  // namespace

Features random_features(Dice& dice) {
  return {dice.one_in(2), dice.one_in(3), dice.one_in(2),
          dice.one_in(2), dice.one_in(3), dice.one_in(3)};
}

AllocationProblem random_buffers(Dice& dice, int count, const Features& features) {
  AllocationProblem problem;
  const int common = features.alignment && dice.one_in(3) ? 2 : 0;
  const int unit = dice.one_in(8) ? 2 : 1;
  for (int index = 0; index < count; ++index) {
    Buffer& buffer = problem.buffers.emplace_back();
    buffer.name = "b" + std::to_string(index);
    buffer.size = dice.one_in(30) ? 0 : unit * dice.between(1, 5 / unit);
    buffer.first = dice.between(-1, count - 1);
    buffer.last = buffer.first + dice.between(0, 3);
    if (features.alignment) buffer.alignment = common > 0 ? common : dice.between(1, 4);
    if (features.fixed && dice.one_in(4)) buffer.offset = buffer.alignment * dice.between(0, 3);
    if (dice.one_in(5)) buffer.hint = dice.between(0, 8);
    if (features.gaps) add_gaps(dice, buffer, features.windows);
  }
  const auto any = [&] { return dice.between(0, count - 1); };
  for (int left = features.aliases ? dice.between(1, 2) : 0; left > 0; --left) {
    problem.sharing.push_back({Share::alias, any(), any()});
  }
  for (int left = features.permissions ? dice.between(1, 2 * count) : 0; left > 0; --left) {
    const Share kind = dice.one_in(2) ? Share::in_place : Share::overlap;
    problem.sharing.push_back({kind, any(), any(), dice.between(0, 3)});
  }
  return problem;
}

bool collide(const AllocationProblem& problem, int a, Count at_a, int b, Count at_b) {
  if (aliased(problem, a, b)) return at_a != at_b;
  for (const Sharing& sharing : problem.sharing) {
    if (std::minmax(sharing.input, sharing.output) != std::minmax(a, b)) continue;
    const Count below = sharing.input == a ? at_a - at_b : at_b - at_a;
    if (sharing.kind == Share::in_place ? below == 0 : below >= sharing.distance) return false;
  }
  const Buffer& buffer = problem.buffers[a];
  for (Count step = buffer.first; step <= buffer.last; ++step) {
    for (Count byte = 0; byte < buffer.size; ++byte) {
      if (holds(buffer, step, byte) && holds(problem.buffers[b], step, at_a + byte - at_b)) {
        return true;
      }
    }
  }
  return false;
}

std::optional<Count> least_arena(const AllocationProblem& problem, Count limit) {
  BruteForce search(problem, limit);
  for (Count arena = 0; arena <= limit; ++arena) {
    if (search.fits(arena)) return arena;
  }
  return std::nullopt;
}

}  // namespace tilewright::testing

#include "mapper/lattice/group_lattice.h"

namespace tilewright::mapper {

GroupLattice::GroupLattice(const Space& space, const DimensionGroup& group,
                           const GroupUnrolling& unrolling, std::size_t& bytes)
    : space_(space),
      counter_(space, group, unrolling.dimensions),
      bytes_(bytes),
      members_(group.dimensions.size()),
      row_length_(row_length(space)) {
  for (int member = 0; member < std::ssize(group.dimensions); ++member) {
    Count left = unrolling.dimensions[member]->trips;
    // The least divisor of what is left is a prime.
    for (Count prime = 2; left > 1; ++prime) {
      if (prime > left / prime) prime = left;
      if (left % prime != 0) continue;
      Axis axis{member, prime, 0, size_};
      for (; left % prime == 0; left /= prime) ++axis.most;
      size_ = size_ > kTuning.most_lattice_points / (axis.most + 1) ? 0 : size_ * (axis.most + 1);
      axes_.push_back(axis);
    }
  }
  footprints_.resize(static_cast<std::size_t>(size_) * row_length_);
  factors_.resize(size_ * space.bypasses.shapes.size());
  bytes_ += sizeof(*this) + (footprints_.size() + factors_.size()) * sizeof(double);
}

Extents GroupLattice::extents_of(int tile) const {
  Extents extents(members_, 1);
  for (const Axis& axis : axes_) {
    for (int power = tile % (axis.most + 1); power > 0; --power) extents[axis.member] *= axis.prime;
    tile /= axis.most + 1;
  }
  return extents;
}

void GroupLattice::measure(int tile, double* row) {
  const Extents extents = extents_of(tile);
  *row++ = 1;
  for (const FootprintShape& shape : space_.bypasses.footprints)
    *row++ = counter_.footprint(shape, extents);
}

const GroupLattice::Factor& GroupLattice::count(int tile, int shape) {
  LinkTraffic traffic = counter_.runs(space_.bypasses.shapes[shape].link, extents_of(tile));
  bytes_ += sizeof(Factor);
  if (const auto alike = LinkFactors::as_alike(traffic))
    return counted_.emplace_back(Factor{*alike});
  bytes_ += sizeof(LinkTraffic);
  others_.push_back(std::make_unique<LinkTraffic>(std::move(traffic)));
  return counted_.emplace_back(Factor{.other = others_.back().get()});
}

}  // namespace tilewright::mapper

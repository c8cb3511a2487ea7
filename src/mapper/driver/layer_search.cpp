#include "mapper/driver/layer_search.h"

#include <algorithm>

namespace tilewright::mapper {

LayerSearch::LayerSearch(const MapRequest& request, const MapOptions& options)
    : request_(request), options_(options), count_(count_bypasses(request)) {
  if (count_.together <= kTuning.most_listed_bypasses ||
      count_.apart <= kTuning.most_kept_bypasses) {
    whole_ = std::make_unique<SpaceSearch>(request, options);
    return;
  }
  sample_ = std::make_unique<SpaceSearch>(request, options, Breadth{.samples_bypasses = true});
  lower_bound_ = sample_->bound_of_computing();
}

void LayerSearch::advance(Budget& turn, const std::function<void()>& heartbeat, bool pressed) {
  if (sample_ == nullptr) return whole_->advance(turn, heartbeat, pressed);
  const double listing = count_.apart * kTuning.budget_per_bypass;
  // Once the sample is exhausted, the turn has no other use.
  const bool affords =
      turn.left() > (sample_->finished() ? 1 : kTuning.listings_per_turn) * listing;
  Budget share = turn.share(affords ? 0.5 : 1);
  sample_->advance(share, heartbeat, true);
  if (!affords && sample_->has_answer() && whole_ == nullptr) return;
  if (whole_ == nullptr) {
    turn.charge(static_cast<std::int64_t>(listing));
    whole_ = std::make_unique<SpaceSearch>(request_, options_);
  }
  whole_->learn_from(*sample_);
  whole_->advance(turn, heartbeat, pressed);
  if (whole_->finished() || !whole_->has_answer()) return;
  sample_->learn_from(*whole_);
  lower_bound_ = std::max(lower_bound_, whole_->result().lower_bound);
  whole_.reset();
}

MappedLayer LayerSearch::result() const {
  if (whole_ != nullptr) return whole_->result();
  MappedLayer result = sample_->result();
  result.proven = false;
  result.lower_bound = std::min(lower_bound_, result.value);
  return result;
}

}  // namespace tilewright::mapper

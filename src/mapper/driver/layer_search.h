#pragma once

// The search for one layer. It can be interrupted and taken up again.
//
// A deep hierarchy has so many bypass choices that listing them takes longer than a layer may get,
// and more memory than all layers can keep. There, a sample of the choices is searched first. The
// whole space gets the turns that can pay for its lists, and only it can prove an answer.

#include <memory>

#include "mapper/driver/space_search.h"

namespace tilewright::mapper {

class LayerSearch {
 public:
  // Throws Infeasible when the constraints contradict one another.
  LayerSearch(const MapRequest& request, const MapOptions& options);

  // As SpaceSearch's.
  void advance(Budget& turn, const std::function<void()>& heartbeat, bool pressed);
  bool finished() const { return whole_ != nullptr && whole_->finished(); }
  bool can_wait() const { return whole_ != nullptr && whole_->can_wait(); }
  MappedLayer result() const;

 private:
  const MapRequest& request_;
  const MapOptions& options_;
  BypassCount count_;
  std::unique_ptr<SpaceSearch> sample_;  // It keeps the best answer while there is no `whole_`.
  std::unique_ptr<SpaceSearch> whole_;
  double lower_bound_ = 0;  // What holds of the whole space without it.
};

}  // namespace tilewright::mapper

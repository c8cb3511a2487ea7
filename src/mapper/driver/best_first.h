#pragma once

// The exact search, lowest bound first. Floors mislead a walk in depth where buffers are small: it
// can spend all its time in one poor leaf. Here, what looks worse than the rest waits in a queue,
// and a long leaf is searched under one ceiling after another. The head of the queue bounds the
// whole space at any moment.
//
// That alone finds good mappings late. So a share of the work plunges from the queue to a leaf,
// and dives there: it tries only factors that divide.

#include "mapper/driver/open_list.h"

namespace tilewright::mapper {

// One thread's.
class BestFirst {
 public:
  BestFirst(const Space& space, UnrollingTree& tree, Frontier& frontier, Judge& judge);

  static bool applies(const Space& space);
  static std::shared_ptr<const Choices> all_choices(const Space& space);

  // Searches a part of a lead, and queues the rest. False when there is none.
  // Throws Interrupted, with the lead back in the queue.
  bool advance();

 private:
  bool may_spend(std::int64_t spent, double share) const;
  Lead take_deepest();
  void follow(const Lead& lead);
  bool hurries() const;
  bool waits(double rank) const;
  void defer(Choices choices, Climb climb = {});
  const std::vector<int>& paths_of(const Choice& choice);
  void choose(const Choice& choice);
  Choices sift(const Choices& choices, double rank);
  void descend(const Choices& inherited, double rank);
  void branch_out(Choices choices);
  void open_leaf(const Choices& choices);
  void deepen(Choice choice, Climb climb);
  void dive(double ceiling, std::int64_t work);
  void dive_ever_higher(double rank);

  const Space& space_;
  UnrollingTree& tree_;
  LeafSearch& leaf_;
  Frontier& frontier_;
  Judge& judge_;
  const Pass pass_;
  bool plunging_ = false;
  std::int64_t on_plunges_ = 0;  // Work, as is the next.
  std::int64_t on_dives_ = 0;
  Branch branch_;
  Place place_;
  std::vector<int> paths_;
  double band_ = 0;             // What ranks above this waits.
  std::int64_t until_ = 0;      // So does all else, after so much work.
  std::vector<Lead> deferred_;  // Not yet in the frontier.
};

}  // namespace tilewright::mapper

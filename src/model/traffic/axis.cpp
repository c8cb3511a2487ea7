#include "model/traffic/axis.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <optional>
#include <utility>

#include "model/traffic/index_set.h"

namespace tilewright {
namespace {

bool stands_apart(Scope scope) { return scope == Scope::apart || scope == Scope::slide; }

// Counts the transfers of one axis by bisecting the values of the loops that stand apart, until
// all tiles in a range have one shape and none straddles the padding. Only tiles at the borders
// are looked at singly.
class AxisCounter {
 public:
  AxisCounter(const Digits& nest, const Index& index, const AxisRules& rules)
      : box_(rules.box), begin_(index.pad_before) {
    Count unit = 0;
    for (const Term& term : index.terms) {
      if (nest.sizes[term.dimension] > 1) unit = std::gcd(unit, term.coefficient);
    }
    // Dividing out a common stride makes the set dense.
    if (unit == 0 || box_) unit = 1;
    gapped_ = unit > 1;
    // Short steps first, which keeps the sets dense for longest.
    SmallVector<Term, 4> terms;
    for (const Term& term : index.terms) {
      if (nest.sizes[term.dimension] == 1) continue;
      terms.insert(std::ranges::upper_bound(terms, term.coefficient, {}, &Term::coefficient), term);
    }
    for (const Term& term : terms) add_term(nest, term.dimension, term.coefficient / unit);
    if (rules.moves_padding) {
      begin_ = 0;
      most_ = index.extent.value_or(kUnlimited);
    } else {
      if (index.extent) end_ = ceil_div(begin_ + *index.extent, unit);
      begin_ = ceil_div(begin_, unit);
    }
  }

  Bins count() {
    bisect();
    return std::move(bins_);
  }

  // The runs of adjacent indices in all transfers, by their length.
  Bins count_runs() {
    by_run_ = true;
    return count();
  }

 private:
  struct Place {  // A digit, with the range of its values that is under study.
    Count stride;
    Count low;
    Count high;
    Scope scope;
    int term;
  };
  struct Read {
    IndexSet indices;
    Count copies = 1;  // Where no padding tells them apart.
  };
  using Shape = SmallVector<Read, 2>;  // The reads of one transfer, none of them empty.
  struct Strand {                      // A term, with its places from `first` up to `last`.
    Count size;
    Count coefficient;
    int first;
    int last;
    Count limit;  // Offsets from here on are no real points.
  };

  void add_term(const Digits& nest, int dimension, Count coefficient) {
    const Count size = nest.sizes[dimension];
    const int first = static_cast<int>(places_.size());
    for (const Digit& digit : nest.digits) {
      if (digit.dimension != dimension || digit.stride >= size) continue;
      if (digit.scope == Scope::slide) slide_ = static_cast<int>(places_.size());
      places_.push_back({digit.stride, 0, std::min(digit.factor, ceil_div(size, digit.stride)) - 1,
                         digit.scope, static_cast<int>(terms_.size())});
    }
    terms_.push_back({size, coefficient, first, static_cast<int>(places_.size()), size});
  }

  void split(int p, Count middle) {
    const Place whole = places_[p];
    places_[p].high = middle;
    bisect();
    places_[p].high = whole.high;
    places_[p].low = middle + 1;
    bisect();
    places_[p].low = whole.low;
  }

  // Parts the values of a place that take a term `beyond` its last real point. Mostly that is one.
  void split_ragged(int p, Count beyond) {
    const Place& place = places_[p];
    const Count whole = place.high - ceil_div(beyond, place.stride);
    if (whole >= place.low) return split(p, whole);
    split(p, place.stride >= terms_[place.term].limit ? place.low
                                                      : std::midpoint(place.low, place.high));
  }

  void bisect() {
    if (slide_ >= 0 && places_[slide_].low == 0 && places_[slide_].high > 0)
      return split(slide_, 0);
    bool whole = true;
    int ragged = -1;
    Count beyond = 0;
    for (Strand& term : terms_) {
      Count least = 0;
      Count greatest = 0;
      int open = -1;
      for (int p = term.first; p < term.last; ++p) {
        const Place& place = places_[p];
        least += place.low * place.stride;
        greatest += place.high * place.stride;
        if (open < 0 && stands_apart(place.scope) && place.low < place.high) open = p;
      }
      if (least >= term.size) return;
      term.limit = term.size - least;
      if (greatest < term.size) continue;
      whole = false;
      if (open < 0) continue;
      ragged = open;
      beyond = greatest - term.size + 1;
    }
    if (ragged >= 0) return split_ragged(ragged, beyond);
    const bool slid = slide_ >= 0 && places_[slide_].low > 0;
    if (!whole) {
      Shape shape;
      add_reads(0, {}, slid, false, shape);
      return clip(shape);
    }
    if (!std::exchange(known_[slid], true)) add_reads(0, {}, slid, true, whole_shapes_[slid]);
    clip(whole_shapes_[slid]);
  }

  // Tallies the transfers of one shape at every offset in the present ranges.
  void clip(const Shape& shape) {
    if (shape.empty()) return;
    Count first = kUnlimited;
    Count last = 0;
    for (const Read& read : shape) {
      first = std::min(first, read.indices.begin());
      last = std::max(last, read.indices.end());
    }
    Count least = 0;
    Count greatest = 0;
    Count transfers = 1;
    Count widest = 0;
    Place* open = nullptr;
    for (Place& place : places_) {
      if (!stands_apart(place.scope)) continue;
      const Count step = place.stride * terms_[place.term].coefficient;
      least += place.low * step;
      greatest += place.high * step;
      transfers *= place.high - place.low + 1;
      if ((place.high - place.low) * step > widest) {
        widest = (place.high - place.low) * step;
        open = &place;
      }
    }
    if (greatest + last <= begin_ || least + first >= end_) return;
    const bool inside = least + first >= begin_ && greatest + last <= end_;
    if (inside || open == nullptr) {
      if (by_run_) return tally_runs(shape.front().indices, least, transfers);
      Count elements = 0;
      for (const Read& read : shape) {
        const Count size = read.indices.size_within(begin_ - least, end_ - least);
        elements = plus(elements, times(std::min(most_, size), read.copies));
      }
      return tally(elements, transfers);
    }
    const Place whole = *open;
    open->high = std::midpoint(whole.low, whole.high);
    clip(shape);
    open->low = open->high + 1;
    open->high = whole.high;
    clip(shape);
    open->low = whole.low;
  }

  void tally_runs(const IndexSet& read, Count offset, Count transfers) {
    read.for_each_run(begin_ - offset, end_ - offset, [&](Count length) {
      tally(gapped_ ? std::min<Count>(length, 1) : length, transfers * (gapped_ ? length : 1));
    });
  }

  void tally(Count elements, Count transfers) {
    if (elements == 0) return;
    Bin* const bin = std::ranges::lower_bound(bins_, elements, {}, &Bin::elements);
    if (bin != bins_.end() && bin->elements == elements) {
      bin->transfers += transfers;
    } else {
      bins_.insert(bin, {elements, transfers});
    }
  }

  // Adds the offsets below `limit` that a term's places from `p` on span.
  IndexSet spread(const IndexSet& set, const Strand& term, int p, Count limit, bool lanes) const {
    const auto spans = [&](int q) {
      return places_[q].scope == Scope::tile || (lanes && places_[q].scope == Scope::lane);
    };
    while (p < term.last && !spans(p)) ++p;
    if (p == term.last) return set;
    Count rest = 0;
    for (int q = p + 1; q < term.last; ++q) {
      if (spans(q)) rest += places_[q].high * places_[q].stride;
    }
    const Place& place = places_[p];
    const Count step = place.stride * term.coefficient;
    const Count full =
        std::min(place.high + 1, ceil_div(std::max<Count>(0, limit - rest), place.stride));
    IndexSet result;
    if (full > 0) {
      const IndexSet inner = spread(set, term, p + 1, kUnlimited, lanes);
      result = box_ ? IndexSet::run(inner.begin(), inner.end() + (full - 1) * step)
                    : inner.repeated(full, step);
    }
    if (full <= place.high && full * place.stride < limit) {
      result = result.joined(
          spread(set, term, p + 1, limit - full * place.stride, lanes).shifted(full * step));
    }
    return box_ ? result.box() : result;
  }

  IndexSet tile(bool lanes) const {
    IndexSet set = IndexSet::run(0, 1);
    for (const Strand& term : terms_) set = spread(set, term, term.first, term.limit, lanes);
    return set;
  }

  // What the lanes from place `p` on take in, each less its own tile of the step before.
  IndexSet fresh(int p, bool whole) {
    while (p < std::ssize(places_) && places_[p].scope != Scope::lane) ++p;
    if (p == std::ssize(places_)) {
      const Place& slide = places_[slide_];
      Strand& term = terms_[slide.term];
      term.limit += slide.stride;
      const IndexSet before = tile(false).shifted(-slide.stride * term.coefficient);
      term.limit -= slide.stride;
      return tile(false).without(before);
    }
    const Place& lane = places_[p];
    Strand& term = terms_[lane.term];
    const Count step = lane.stride * term.coefficient;
    if (whole) return fresh(p + 1, true).repeated(lane.high + 1, step);
    const Count limit = term.limit;
    IndexSet set;
    for (Count value = 0; value <= lane.high && term.limit > 0; ++value) {
      set = set.joined(fresh(p + 1, false).shifted(value * step));
      term.limit -= lane.stride;
    }
    term.limit = limit;
    return set;
  }

  IndexSet arrivals(bool slid, bool whole) {
    const IndexSet set = slid ? fresh(0, whole) : tile(true);
    return box_ ? set.box() : set;
  }

  struct Copies {
    Count offset = 0;
    Count count = 1;
  };

  // The first values of a place whose reads differ in nothing but their offset, if that is no
  // matter: no padding is lost, and the term's limit cuts none of them short.
  Count values_alike(int p) const {
    if (begin_ > 0 || end_ < kUnlimited) return 1;
    const Strand& term = terms_[places_[p].term];
    Count room = term.limit;
    for (int q = term.first; q < term.last; ++q) {
      const Place& other = places_[q];
      const bool settled = stands_apart(other.scope) || (other.scope == Scope::beside && q <= p);
      if (!settled) room -= other.high * other.stride;
    }
    return room <= 0 ? 1 : std::min(places_[p].high + 1, ceil_div(room, places_[p].stride));
  }

  // Adds a read for each value of the places from `p` on that go beside one another.
  void add_reads(int p, Copies copies, bool slid, bool whole, Shape& shape) {
    while (p < std::ssize(places_) && places_[p].scope != Scope::beside) ++p;
    if (p == std::ssize(places_)) {
      IndexSet read = arrivals(slid, whole);
      if (read.empty()) return;
      shape.push_back(
          {copies.offset == 0 ? std::move(read) : read.shifted(copies.offset), copies.count});
      return;
    }
    const Place& place = places_[p];
    Strand& term = terms_[place.term];
    const Count limit = term.limit;
    for (Count value = 0, alike = values_alike(p); value <= place.high && term.limit > 0;
         value += std::exchange(alike, 1)) {
      add_reads(p + 1,
                {copies.offset + value * place.stride * term.coefficient, copies.count * alike},
                slid, whole, shape);
      term.limit -= alike * place.stride;
    }
    term.limit = limit;
  }

  bool box_;
  bool gapped_ = false;  // Neighbours in the dense set lie a stride apart.
  bool by_run_ = false;
  Count begin_;
  Count end_ = kUnlimited;
  Count most_ = kUnlimited;
  int slide_ = -1;
  SmallVector<Place, 16> places_;
  SmallVector<Strand, 4> terms_;
  std::array<Shape, 2> whole_shapes_;  // Without sliding and with it, once known.
  std::array<bool, 2> known_{};
  Bins bins_;
};

// The indices that loops touch together, where each step continues a run of them or clears all
// before it. Empty otherwise. The loops are sorted in place.
std::optional<Count> count_spanned(std::span<Digit> loops) {
  if (loops.size() < 2) return loops.empty() ? 1 : loops.front().factor;
  std::ranges::sort(loops, {}, &Digit::stride);
  const Count unit = loops.front().stride;
  Count indices = 1;
  Count last = 0;
  for (const Digit& loop : loops) {
    if (loop.stride > last) {
      indices *= loop.factor;
    } else if (last == (indices - 1) * unit && loop.stride % unit == 0) {
      indices += (loop.factor - 1) * (loop.stride / unit);
    } else {
      return std::nullopt;
    }
    last += (loop.factor - 1) * loop.stride;
  }
  return indices;
}

// The usual case in closed form: no tile is short, none slides, and none loses any padding. All
// transfers then have one size.
std::optional<Bin> count_alike(const Digits& nest, const Index& index, const AxisRules& rules) {
  if (rules.box || (!rules.moves_padding && index.pad_before > 0)) return std::nullopt;
  Bin bin{1, 1};
  Count reach = 1;
  SmallVector<Digit, 16> inside;
  for (const Term& term : index.terms) {
    const Count size = nest.sizes[term.dimension];
    Count greatest = 0;
    for (const Digit& digit : nest.digits) {
      if (digit.dimension != term.dimension || digit.factor == 1) continue;
      if (digit.scope == Scope::slide || digit.stride >= size) return std::nullopt;
      greatest += (digit.factor - 1) * digit.stride;
      if (greatest >= size) return std::nullopt;
      if (digit.scope == Scope::apart) {
        bin.transfers = times(bin.transfers, digit.factor);
      } else if (digit.scope == Scope::beside) {
        bin.elements = times(bin.elements, digit.factor);
      } else {
        inside.push_back(
            {term.dimension, digit.factor, digit.stride * term.coefficient, digit.scope});
      }
    }
    reach += greatest * term.coefficient;
  }
  const Count extent = index.extent.value_or(kUnlimited);
  if (extent < (rules.moves_padding ? 1 : reach)) return std::nullopt;
  const std::optional<Count> indices = count_spanned(inside);
  if (!indices) return std::nullopt;
  bin.elements = times(bin.elements, std::min(*indices, extent));
  return bin;
}

Transfers in_one_bin(const Bin& bin) {
  Transfers transfers{times(bin.elements, bin.transfers)};
  transfers.bins.push_back(bin);
  return transfers;
}

Transfers total_of(Bins bins) {
  Transfers transfers{0, std::move(bins)};
  for (const Bin& bin : transfers.bins) {
    transfers.elements = plus(transfers.elements, times(bin.elements, bin.transfers));
  }
  return transfers;
}

// The indices that a whole dimension touches on an axis of one term.
Count touched(Count size, const Index& index, const AxisRules& rules) {
  if (rules.moves_padding) return std::min(size, index.extent.value_or(size));
  const Count stride = index.terms.front().coefficient;
  const Count end = index.extent ? ceil_div(index.pad_before + *index.extent, stride) : size;
  return std::max<Count>(0, std::min(size, end) - ceil_div(index.pad_before, stride));
}

}  // namespace

Count count_apart(const Digits& nest, int dimension) {
  // Going inwards along the greatest real index: every smaller value of a digit leaves the rest
  // free, and an index that falls short at a digit which does not count frees the rest too.
  Count last = nest.sizes[dimension] - 1;
  Count below = 0;
  bool on_border = true;
  for (const Digit& digit : nest.digits) {
    if (digit.dimension != dimension) continue;
    const Count value = on_border ? last / digit.stride : digit.factor - 1;
    last -= value * digit.stride;
    if (stands_apart(digit.scope)) {
      below = below * digit.factor + value;
    } else if (value > 0) {
      on_border = false;
    }
  }
  return below + 1;
}

Transfers count_ignored(const Digits& nest, int dimension, bool binned) {
  Bin alike{1, 1};
  Count greatest = 0;
  for (const Digit& digit : nest.digits) {
    if (digit.dimension != dimension) continue;
    greatest = plus(greatest, (digit.factor - 1) * digit.stride);
    if (digit.scope == Scope::beside) alike.elements *= digit.factor;
    if (stands_apart(digit.scope)) alike.transfers *= digit.factor;
  }
  const bool whole = greatest < nest.sizes[dimension];
  if (whole || alike.elements == 1) {
    if (!whole) alike.transfers = count_apart(nest, dimension);
    return binned ? in_one_bin(alike) : Transfers{alike.elements * alike.transfers};
  }
  // A read happens if its least point is real, so the loops within it play no part.
  SmallVector<Digit, 16> reads;
  for (const Digit& digit : nest.digits) {
    if (digit.dimension != dimension) continue;
    if (stands_apart(digit.scope)) reads.push_back(digit);
    if (digit.scope == Scope::beside)
      reads.push_back({dimension, digit.factor, digit.stride, Scope::tile});
  }
  return total_of(AxisCounter({reads, nest.sizes}, {{{dimension, 1}}}, {}).count());
}

Transfers count_axis(const Digits& nest, const Index& index, const AxisRules& rules) {
  if (index.terms.size() == 1 && !rules.binned && !rules.box &&
      !(rules.moves_padding && index.extent)) {
    return {touched(nest.sizes[index.terms.front().dimension], index, rules), {}};
  }
  if (const std::optional<Bin> bin = count_alike(nest, index, rules)) return in_one_bin(*bin);
  return total_of(AxisCounter(nest, index, rules).count());
}

AxisShapes count_shapes(const Digits& nest, const Index& index, const AxisRules& rules,
                        Count extent, Count multiple) {
  AxisShapes shapes;
  for (const auto& [size, transfers] : AxisCounter(nest, index, rules).count()) {
    const Count padded = round_up(size, multiple);
    shapes.transfers += transfers;
    shapes.indices = plus(shapes.indices, times(padded, transfers));
    if (size == extent) {
      shapes.wholes += transfers;
    } else {
      shapes.runs.push_back({padded, transfers});
    }
  }
  if (multiple > 1 || rules.box || rules.moves_padding || shapes.runs.empty()) return shapes;
  const Bins runs = AxisCounter(nest, index, rules).count_runs();
  shapes.runs.assign(runs.begin(), runs.end());
  std::erase_if(shapes.runs, [&](const Bin& run) { return run.elements == extent; });
  return shapes;
}

Count axis_footprint(const Digits& nest, const Index& index, const AxisRules& rules) {
  if (index.terms.size() != 1) {
    const Bins bins = count_axis(nest, index, rules).bins;
    return bins.empty() ? 0 : bins.back().elements;
  }
  const Term& term = index.terms.front();
  Count spanned = 1;
  for (const Digit& digit : nest.digits) {
    if (digit.dimension == term.dimension && !stands_apart(digit.scope)) spanned *= digit.factor;
  }
  const Count indices = std::min(spanned, touched(nest.sizes[term.dimension], index, rules));
  if (!rules.box || indices == 0) return indices;
  return std::min(term.coefficient * (indices - 1) + 1, index.extent.value_or(kUnlimited));
}

}  // namespace tilewright

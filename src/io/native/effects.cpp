#include "io/native/effects.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/units.h"
#include "core/mapping/arrangement.h"
#include "core/workload/dimension_names.h"

namespace tilewright::native {
namespace {

constexpr int kMaxMultiple = 1 << 20;
constexpr Count kMaxBurstBits = Count{1} << 30;

TransferCosts read_transfers(const Yaml& map, double clock_mhz) {
  map.allow_keys({"setup_cycles", "row_cycles", "burst", "latency_cycles", "outstanding"});
  TransferCosts costs;
  read_cycles(map, "setup_cycles", clock_mhz, costs.setup_cycles);
  read_cycles(map, "row_cycles", clock_mhz, costs.row_cycles);
  read_cycles(map, "latency_cycles", clock_mhz, costs.latency_cycles);
  if (const auto outstanding = map.find("outstanding")) costs.outstanding = outstanding->integer();
  if (const auto burst = map.find("burst")) {
    if (parse_number(burst->text())) {
      burst->fail("'burst' has no unit", fmt::format("write '{0} B' or '{0} bits'", burst->text()));
    }
    const Size size = parse_size(burst->text(), burst->where());
    if (size.in_elements || size.amount < 1 || size.amount > kMaxBurstBits) {
      burst->fail("'burst' is " + burst->text(), "give 1 bit to 128 MiB, as in '64 B'");
    }
    costs.burst_bits = static_cast<int>(size.amount);
  }
  return costs;
}

// "Depth" and "Channel" are those words, but a dimension's name keeps its case.
std::string axis_word(const std::string& word) {
  for (const std::string& known : dimension_words() + Keys{std::string{kDepth}}) {
    if (same_word(word, known)) return known;
  }
  return word;
}

Keys axis_words(const Yaml& list) {
  Keys words = list.texts();
  std::ranges::transform(words, words.begin(), axis_word);
  return words;
}

Layout read_layout(const Yaml& map) {
  map.allow_keys({"order", "multiple"});
  Layout layout{axis_words(optional(map, "order"))};
  for (const Yaml& entry : optional(map, "multiple").entries()) {
    layout.multiples.emplace_back(axis_word(entry.key()), entry.integer(1, kMaxMultiple));
  }
  return layout;
}

Compression read_compression(const Yaml& value) {
  if (value.is_scalar()) return {.ratio = value.number()};
  value.allow_keys({"ratio", "drops_zeros", "index_bits", "mask_bits"});
  Compression compression;
  read_amount(value, "ratio", compression.ratio);
  read_amount(value, "index_bits", compression.index_bits);
  read_amount(value, "mask_bits", compression.mask_bits);
  if (const auto drops = value.find("drops_zeros")) compression.drops_zeros = drops->flag();
  return compression;
}

Passes read_passes(const Yaml& map, double clock_mhz) {
  map.allow_keys({"load_cycles", "preload", "fill_cycles", "along"});
  Passes passes{.along = axis_words(optional(map, "along"))};
  read_cycles(map, "load_cycles", clock_mhz, passes.load_cycles);
  read_cycles(map, "fill_cycles", clock_mhz, passes.fill_cycles);
  if (const auto preload = map.find("preload")) passes.preloads = preload->flag();
  return passes;
}

ZeroHandling read_zeros(const Yaml& list) {
  ZeroHandling zeros;
  Pattern pattern;
  for (const Yaml& item : list.items()) {
    if (item.text().find(':') == std::string::npos) {
      (item.choice({"gate", "skip"}) == 0 ? zeros.gates : zeros.skips) = true;
      continue;
    }
    if (pattern.of > 0) item.fail("'zeros' gives two patterns for one factor", "keep one");
    pattern = parse_density(item.text(), item.where()).pattern;
  }
  // To skip every zero covers any pattern.
  return zeros.skips || pattern.of == 0 ? zeros : ZeroHandling{zeros.gates, true, pattern};
}

template <class Value>
void read_roles(const Yaml& map, const char* key, PerRole<Value>& values,
                Value (*read)(const Yaml&)) {
  for (const auto& [role, entry] : by_role(optional(map, key).entries()))
    values[role] = read(entry);
}

std::string text_of(const Layout& layout) {
  Fields multiples;
  for (const auto& [word, multiple] : layout.multiples)
    multiples.add(word, std::to_string(multiple));
  return Fields{}.add_names("order", layout.order).add_map("multiple", multiples).flow();
}

std::string text_of(const Compression& compression) {
  return Fields{}
      .add_number("ratio", compression.ratio, 1)
      .add_if(compression.drops_zeros, "drops_zeros", "true")
      .add_number("index_bits", compression.index_bits, 0)
      .add_number("mask_bits", compression.mask_bits, 0)
      .flow();
}

std::string text_of(const ZeroHandling& zeros) {
  std::vector<std::string> words;
  if (zeros.gates) words.emplace_back("gate");
  if (zeros.skips)
    words.push_back(zeros.pattern.of > 0 ? density_text({1, zeros.pattern}) : "skip");
  return flow_list(words);
}

template <class Value>
Fields role_fields(const PerRole<Value>& values) {
  Fields fields;
  for (const Role role : kRoles) {
    if (values[role] != Value{}) fields.add(std::string{name_of(role)}, text_of(values[role]));
  }
  return fields;
}

}  // namespace

void read_effects(const Yaml& map, double clock_mhz, Memory& memory) {
  if (const auto transfer = map.find("transfer"))
    memory.transfers = read_transfers(*transfer, clock_mhz);
  if (const auto pass = map.find("pass")) memory.passes = read_passes(*pass, clock_mhz);
  read_roles(map, "layout", memory.layouts, read_layout);
  read_roles(map, "compression", memory.compression, read_compression);
}

void read_effects(const Yaml& map, double clock_mhz, Compute& compute) {
  if (const auto overlap = map.find("overlap")) compute.overlap = read_share(*overlap);
  read_cycles(map, "start_cycles", clock_mhz, compute.start_cycles);
  for (const auto& [role, entry] : by_role(optional(map, "zeros").entries())) {
    // Of the activations, only the input is a factor.
    if (role != Role::output || !is_activations(entry.key()))
      compute.zeros[role] = read_zeros(entry);
  }
}

void add_effects(const Memory& memory, Fields& fields) {
  const TransferCosts& costs = memory.transfers;
  const Passes& passes = memory.passes;
  fields
      .add_map("transfer",
               Fields{}
                   .add_number("setup_cycles", costs.setup_cycles, 0)
                   .add_number("row_cycles", costs.row_cycles, 0)
                   .add_if(costs.burst_bits > 0, "burst", fmt::format("{} bits", costs.burst_bits))
                   .add_number("latency_cycles", costs.latency_cycles, 0)
                   .add_number("outstanding", costs.outstanding, 0))
      .add_map("layout", role_fields(memory.layouts))
      .add_map("compression", role_fields(memory.compression))
      .add_map("pass", Fields{}
                           .add_number("load_cycles", passes.load_cycles, 0)
                           .add_if(passes.preloads, "preload", "true")
                           .add_number("fill_cycles", passes.fill_cycles, 0)
                           .add_names("along", passes.along));
}

void add_effects(const Compute& compute, Fields& fields) {
  fields.add_number("overlap", compute.overlap, 1)
      .add_number("start_cycles", compute.start_cycles, 0)
      .add_map("zeros", role_fields(compute.zeros));
}

std::string density_text(const Density& density) {
  const auto [kept, of] = density.pattern;
  return of > 0 ? fmt::format("\"{}:{}\"", kept, of) : number_text(density.share);
}

}  // namespace tilewright::native

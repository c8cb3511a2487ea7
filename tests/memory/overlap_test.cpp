// Plain kernels run inside an arena, and must give what they give on tensors that lie apart.
#include "memory/graph/overlap.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "memory/checker.h"
#include "memory/graph/network_plan.h"

namespace tilewright {
namespace {

using Bytes = std::vector<std::uint8_t>;

// A window over a channels-last image. With as many groups as channels it is depthwise or a
// pooling.
struct Conv {
  Count batch, rows, columns, groups, channels, filters, taps, stride, dilation, pad;

  Count outputs_along(Count size) const {
    return (size + 2 * pad - dilation * (taps - 1) - 1) / stride + 1;
  }
  Count out_rows() const { return outputs_along(rows); }
  Count out_columns() const { return outputs_along(columns); }
  Count input_bytes() const { return batch * rows * columns * groups * channels; }
  Count output_bytes() const { return batch * out_rows() * out_columns() * groups * filters; }

  // The input bytes of one output.
  std::vector<Count> reads(Count output) const {
    const Count g = output / filters % groups;
    const Count pixel = output / filters / groups;
    std::vector<Count> places;
    for (Count tap = 0; tap < taps * taps; ++tap) {
      const Count y = pixel / out_columns() % out_rows() * stride + tap / taps * dilation - pad;
      const Count x = pixel % out_columns() * stride + tap % taps * dilation - pad;
      if (y < 0 || y >= rows || x < 0 || x >= columns) continue;
      const Count b = pixel / out_columns() / out_rows();
      for (Count c = 0; c < channels; ++c)
        places.push_back((((b * rows + y) * columns + x) * groups + g) * channels + c);
    }
    return places;
  }

  // A hash in place of a sum, so that no wrong read goes unseen.
  void compute(Count output, const std::uint8_t* in, std::uint8_t* out) const {
    auto hash = static_cast<std::uint32_t>(output);
    for (const Count place : reads(output)) hash = (hash ^ in[place]) * 0x9e3779b1U + (hash >> 15);
    out[output] = hash >> 24;
  }

  void run(const std::uint8_t* in, std::uint8_t* out) const {
    for (Count output = 0; output < output_bytes(); ++output) compute(output, in, out);
  }
};

class Overlap : public ::testing::Test {
 protected:
  Count between(Count low, Count high) {
    return low + static_cast<Count>(random_() % (high - low + 1));
  }

  Conv random_conv(const Conv* before = nullptr) {
    Conv conv{between(1, 2), between(3, 8), between(3, 8), between(1, 3), between(1, 3),
              between(1, 3), between(1, 3), between(1, 2), between(1, 2), 0};
    if (before != nullptr) {
      conv.batch = before->batch;
      conv.rows = before->out_rows();
      conv.columns = before->out_columns();
      conv.groups = between(0, 1) == 0 ? 1 : before->groups * before->filters;
      conv.channels = before->groups * before->filters / conv.groups;
    }
    const Count reach = conv.dilation * (conv.taps - 1);
    conv.pad = between(0, reach / 2);
    return reach < std::min(conv.rows, conv.columns) + 2 * conv.pad ? conv : random_conv(before);
  }

  std::vector<Conv> random_chain(Count length) {
    std::vector<Conv> chain{random_conv()};
    while (std::ssize(chain) < length) chain.push_back(random_conv(&chain.back()));
    return chain;
  }

  Bytes noise(Count size) {
    Bytes bytes(size);
    for (std::uint8_t& byte : bytes) byte = random_();
    return bytes;
  }

  std::mt19937 random_{7};
};

Network network_of(const std::vector<Conv>& chain, const std::string& cascade = "") {
  Network network{.tensors = {{.name = "t0", .shape = {{chain[0].input_bytes()}}}},
                  .subgraphs = {{.inputs = {0}, .outputs = {static_cast<int>(chain.size())}}}};
  enum : std::uint8_t { b, y, x, g, k, c, r, s };
  const auto plain = [](int dimension) { return Index{.terms = {{dimension}}}; };
  for (const Conv& conv : chain) {
    const int out = static_cast<int>(network.tensors.size());
    network.tensors.push_back(
        {.name = "t" + std::to_string(out), .shape = {{conv.output_bytes()}}});
    const Layer layer{
        .dimensions = {{"b", conv.batch},
                       {"y", conv.out_rows()},
                       {"x", conv.out_columns()},
                       {"g", conv.groups},
                       {"k", conv.filters},
                       {"c", conv.channels},
                       {"r", conv.taps},
                       {"s", conv.taps}},
        .operands = {{.role = Role::output,
                      .indices = {plain(b), plain(y), plain(x), plain(g), plain(k)},
                      .tensor = out},
                     {.indices = {plain(b),
                                  {{{y, conv.stride}, {r, conv.dilation}}, conv.pad, conv.rows},
                                  {{{x, conv.stride}, {s, conv.dilation}}, conv.pad, conv.columns},
                                  plain(g),
                                  plain(c)},
                      .tensor = out - 1}}};
    network.subgraphs[0].operators.push_back(
        {.inputs = {out - 1}, .outputs = {out}, .layers = {layer}, .cascade = cascade});
  }
  return network;
}

Bytes run_apart(const std::vector<Conv>& chain, Bytes data) {
  for (const Conv& conv : chain) {
    Bytes next(conv.output_bytes());
    conv.run(data.data(), next.data());
    data = next;
  }
  return data;
}

// The least distance at which no output lands on a byte that a later one reads, or above one.
Count least_distance(const Conv& conv) {
  Count distance = 0;
  for (Count output = 0; output < conv.output_bytes(); ++output) {
    for (const Count place : conv.reads(output)) distance = std::max(distance, output - place);
  }
  return distance;
}

TEST_F(Overlap, TheDistanceIsSafeAndWithoutDilationTheLeast) {
  int spoiled = 0;
  for (int trial = 0; trial < 400; ++trial) {
    const Conv conv = random_conv();
    const Network network = network_of({conv});
    const Count distance = overlap_distance(network, network.subgraphs[0].operators, 0).value();
    const Bytes input = noise(conv.input_bytes());
    const auto run_at = [&](Count below) {
      Bytes arena(below + conv.input_bytes() + conv.output_bytes());
      std::ranges::copy(input, arena.begin() + below);
      conv.run(arena.data() + below, arena.data());
      arena.resize(conv.output_bytes());
      return arena;
    };
    const Bytes expected = run_apart({conv}, input);
    ASSERT_EQ(run_at(distance), expected) << trial;
    ASSERT_EQ(run_at(distance + between(1, 20)), expected) << trial;
    if (conv.dilation == 1) {
      ASSERT_EQ(distance, least_distance(conv)) << trial;
    }
    spoiled += distance > 0 && run_at(distance - 1) != expected ? 1 : 0;
  }
  EXPECT_GT(spoiled, 200);  // So the comparison can tell.
}

// Computes each link only when the next needs it, which reads the input as late as can be.
void pull(const std::vector<Conv>& chain, const std::vector<std::uint8_t*>& data,
          std::vector<Count>& done, std::size_t at, Count upto) {
  for (; done[at] <= upto; ++done[at]) {
    const std::vector<Count> reads = chain[at].reads(done[at]);
    if (at > 0 && !reads.empty()) pull(chain, data, done, at - 1, std::ranges::max(reads));
    chain[at].compute(done[at], data[at], data[at + 1]);
  }
}

TEST_F(Overlap, ChainsAndCascadesRunInsideTheirPlannedArena) {
  for (const bool cascade : {false, true}) {
    int smaller = 0;
    for (int trial = 0; trial < 120; ++trial) {
      const std::vector<Conv> chain = random_chain(between(2, 3));
      const Network network = network_of(chain, cascade ? "all" : "");
      const AreaPlan plan =
          plan_network(network, {.ranges = {.reuse = Reuse::overlap, .align = 1}}).areas[0];
      const Count apart = plan_network(network, {.ranges = {.align = 1}}).areas[0].allocation.arena;
      ASSERT_LE(plan.allocation.arena, apart);
      smaller += plan.allocation.arena < apart ? 1 : 0;
      ASSERT_EQ(
          find_violation({placed_buffers(plan)}, plan.allocation.offsets, plan.allocation.arena),
          std::nullopt);

      Bytes arena = noise(plan.allocation.arena);
      std::vector<std::uint8_t*> data;
      for (const Count offset : plan.allocation.offsets) data.push_back(arena.data() + offset);
      const Bytes expected = run_apart(chain, {data[0], data[0] + chain[0].input_bytes()});
      std::vector<Count> done(chain.size());
      for (std::size_t at = cascade ? chain.size() - 1 : 0; at < chain.size(); ++at) {
        if (cascade) pull(chain, data, done, at, chain[at].output_bytes() - 1);
        if (!cascade) chain[at].run(data[at], data[at + 1]);
      }
      ASSERT_EQ(Bytes(data.back(), data.back() + chain.back().output_bytes()), expected) << trial;
    }
    EXPECT_GT(smaller, 60);
  }
}

TEST_F(Overlap, AWorkedConvolution) {
  // 3x3 with padding on 8x8x4, to 4 channels: the output trails by a row, a pixel and 3 channels.
  const Network network = network_of({{1, 8, 8, 1, 4, 4, 3, 1, 1, 1}});
  EXPECT_EQ(overlap_distance(network, network.subgraphs[0].operators, 0), 32 + 4 + 3);
  EXPECT_EQ(plan_network(network, {.ranges = {.reuse = Reuse::overlap}}).areas[0].allocation.arena,
            256 + 48);
}

TEST_F(Overlap, NoneWhereTheOutputIsScatteredOrTheKernelForbidsIt) {
  Network network = network_of({{1, 8, 8, 1, 4, 4, 3, 1, 1, 1}});
  Operator& op = network.subgraphs[0].operators[0];
  op.overwrite = Overwrite::never;
  EXPECT_EQ(overlap_distance(network, {&op, 1}, 0), std::nullopt);
  op.overwrite = Overwrite::by_layers;
  std::swap(op.layers[0].operands[0].indices, op.layers[0].operands[1].indices);
  EXPECT_EQ(overlap_distance(network, {&op, 1}, 0), std::nullopt);
}

}  // namespace
}  // namespace tilewright

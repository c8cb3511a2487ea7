#include "core/mapping/nest.h"
#include "files.h"
#include "io/native/write.h"

namespace tilewright::testing {
namespace {

const std::string kLayers = R"(
layers:
  - {name: conv, op: Conv, einsum: "O[k,x] += W[k,r] * I[x+r]", sizes: {k: 8, x: 12, r: 3}}
  - {name: fc, op: Gemm, einsum: "O[k] += W[k,c] * I[c]", sizes: {k: 4, c: 6}}
  - {name: relu, einsum: "O[k] = I[k]", sizes: {k: 4}}
)";

const std::string kChip = R"(
levels:
  - {memory: dram}
  - {memory: sram, size: 1 KiB}
  - {array: rows, size: 4}
  - {array: cols, size: 4}
  - {compute: mac}
units: [{compute: vector, below: sram, lanes: 2}]
)";

const std::string kWhole = R"(
layer: conv
nest:
  - keep: {dram: [weight, input, output]}
  - keep: {sram: [W]}
  - for: {x: 12}
  - {keep: {sram: [input]}, slide: false}
  - unroll: {rows: {k: 2}}
  - for: {k: 2, r: 3}
  - unroll: {rows: {k: 2}}
)";

class Mappings : public WithFiles {
 protected:
  LayerDirective directive(const std::string& mapping, int layer = 0) {
    const Job job = load(kLayers, kChip, mapping);
    problem = make_problem(*layers_of(job.network)[layer], job.chip.value_or(Architecture{}));
    return job.directive_for(problem, notices);
  }

  Problem problem;
};

// The rules in a line, for a failure that can be read.
std::string summary(const Constraints& constraints) {
  std::ostringstream out;
  const auto factors = [&](const std::vector<FactorRule>& rules) {
    for (const FactorRule& rule : rules) {
      out << ' ' << rule.dimension << '=' << rule.least << "..";
      if (rule.most != kUnlimited) out << rule.most;
    }
    out << "; ";
  };
  for (const ArrayRule& rule : constraints.arrays) {
    out << rule.array << (rule.allow ? " only" : "");
    for (const std::string& name : rule.allow.value_or(std::vector<std::string>{}))
      out << ' ' << name;
    factors(rule.factors);
  }
  out << "loops";
  factors(constraints.loops);
  for (const MemoryRule& rule : constraints.memories) {
    for (const std::string& name : rule.keep) out << rule.memory << '+' << name << ' ';
    for (const std::string& name : rule.bypass) out << rule.memory << '-' << name << ' ';
  }
  for (const PinnedMark& mark : constraints.marks) {
    out << mark.operand << '@' << mark.loops_below << (mark.slides ? " " : "! ");
  }
  return out.str();
}

TEST_F(Mappings, AWholeNestIsAMappingAndPinsItself) {
  const LayerDirective found = directive(kWhole);
  ASSERT_TRUE(found.mapping);
  EXPECT_EQ(
      summary(found.constraints),
      "rows only k=4..4; cols only; loops x=12..12 k=2..2 r=3..3; sram-O sram+W sram+I W@3 I@2! ");
}

TEST_F(Mappings, SavedOnesReadBack) {
  const Mapping first = directive(kWhole).mapping.value_or(Mapping{});
  const Nest nest = resolve(problem, first);
  const std::string text = write_mappings({to_mapping(problem, nest)});
  EXPECT_THAT(text, HasSubstr("version: 1"));
  const Mapping second = directive(text).mapping.value_or(Mapping{});
  EXPECT_EQ(nest_lines(second), nest_lines(to_mapping(problem, nest)));
  EXPECT_FALSE(resolve(problem, second).marks[2][1].slides);
}

TEST_F(Mappings, ALevelWrittenTwiceInARowKeepsItsOrder) {
  const Mapping mapping{.nest = {Loop{"k", 2, "rows"}, Loop{"x", 2, "cols"}, Loop{"x", 2, "cols"},
                                 Loop{"r", 2, "rows"}}};
  EXPECT_THAT(nest_lines(mapping), ElementsAre("unroll: {rows: {k: 2}, cols: {x: 2}}",
                                               "unroll: {cols: {x: 2}, rows: {r: 2}}"));
}

TEST_F(Mappings, APartialNestGivesConstraints) {
  const LayerDirective found = directive(R"(
even: true
bypass: {sram: [output]}
levels: {cols: {allow: [x]}}
nest:
  - keep: {sram: [weight]}
  - unroll: {rows: {k: 4}}
  - for: {x: {at_most: 6}}
  - keep: {sram: [input]}
  - for: r
)");
  EXPECT_FALSE(found.mapping);
  EXPECT_EQ(found.open, "the factor of 'x' is open");
  EXPECT_TRUE(found.constraints.even);
  EXPECT_EQ(summary(found.constraints),
            "cols only x; rows only k=4..4; loops x=1..6 r=1..; sram-output sram+weight sram+input "
            "input@1 ");
}

TEST_F(Mappings, TheClosestEntryWins) {
  const std::string text = R"(
mappings:
  - nest: [{unroll: {rows: {k: 2}}}, {for: {r: 3}}]
  - {op: product, nest: [{unroll: {rows: {k: 3}}}]}
  - {layer: fc, nest: [{unroll: {rows: {k: 4}}}]}
  - {op: Einsum, even: true}
)";
  EXPECT_EQ(summary(directive(text, 0).constraints), "rows only k=3..3; loops; ");
  EXPECT_THAT(notices, ElementsAre(HasSubstr("no layer is a 'Einsum'")));
  EXPECT_EQ(summary(directive(text, 1).constraints), "rows only k=4..4; loops; ");
  EXPECT_EQ(summary(directive(text, 2).constraints), "loops; ");  // It has neither `rows` nor `r`.
}

TEST_F(Mappings, FaultsAreNamed) {
  const std::pair<const char*, const char*> cases[] = {
      {"layer: cnv\nnest: []", "no layer 'cnv'\n  did you mean 'conv'?"},
      {"layer: fc\nnest:\n- for: {x: 2}", "map.yaml:3: layer 'fc' has no dimension 'x'"},
      {"nest: [{for: {z: 2}}]", "no layer has the dimension 'z'"},
      {"nest: [{for: {filter: 2}}]", "no layer has the dimension 'filter'"},
      {"layer: relu\nnest: [{unroll: {rows: {k: 2}}}]",
       "runs on 'vector', which does not use 'rows'"},
      {"nest: [{for: {k: 0}}]", "1 or more"},
      {"nest: [{fro: {k: 2}}]", "unknown key 'fro'"},
      {"nest: [{for: {k: 2}, keep: {sram: input}}]", "dash"},
      {"nest: [{unroll: {row: {k: 2}}}]", "did you mean 'rows'?"},
      {"nest: [{keep: {sarm: [input]}}]", "no memory 'sarm'"},
      {"nest: [{keep: {sram: [inpt]}}]", "did you mean 'input'?"},
      {"levels: {rows: {allow: [z]}}", "dimension 'z'"},
      {"mappings: [{layer: fc}, {layer: fc}]", "second entry"},
      {"mappings: []\neven: true", "beside 'mappings'"},
  };
  for (const auto& [text, cause] : cases)
    EXPECT_THAT(error(kLayers, kChip, text), HasSubstr(cause));
}

}  // namespace
}  // namespace tilewright::testing

// The units of a table's columns, from its titles or from a row under them.
#include "files.h"
#include "io/costs/costs.h"
#include "io/csv/buffers.h"
#include "io/measurements/measurements.h"

namespace tilewright::testing {
namespace {

class TableUnits : public ::testing::Test {
 protected:
  Buffer buffer(const std::string& text) {
    return read_buffer_csv(text, "t", 1, notices).problem.buffers.at(0);
  }
  Price price(const std::string& text) {
    return read_costs(text, "t", notices).price("rom", {.width = 64, .size = 8192});
  }
  MeasuredRun run(const std::string& text, double clock_mhz = 500) {
    return read_measurements(text, "t", {"sram", "lanes"}, notices, clock_mhz).at(0);
  }

  Notices notices;
};

TEST_F(TableUnits, OfBuffers) {
  for (const char* text :
       {"id,lower,upper,size\n,step,step,KiB\na,0,2,1.5\n",
        "id;lower;upper;size\n-;[op];[op];[KiB]\na;0;2;1,5\n",
        "id,lower,upper,size\n# units,step,step,KiB\na,0,2,1.5\n",
        "id,lower,upper,size\n# sizes, from, the, log\na,0,2,1536\n",
        "id,lower,upper,size\nname,us,us,bits\na,0,2,12288\n",
        "id,lower,upper,Size (KiB)\na,0,2,1.5\n", "id,lower,upper,size_kB\na,0,2,1.536\n",
        "id,lower,upper,size,size (KiB)\na,0,2,1536,1.5\n"}) {
    EXPECT_EQ(buffer(text).size, 1536) << text;
  }
  const Buffer placed = buffer("id,lower,upper,size,offset,hint\n,,,B,KiB,KiB\na,0,2,8,2,-1\n");
  EXPECT_EQ(placed.offset, 2048);
  EXPECT_EQ(placed.hint, std::nullopt);
}

TEST_F(TableUnits, WhatABufferCannotHonourIsRefused) {
  const std::pair<const char*, const char*> cases[] = {
      {"id,lower,upper,size\n,,,words\na,0,2,1\n", "t:2: 'words' is no unit that 'size' can have"},
      {"id,lower,upper,size\n,,,elements\na,0,2,1\n", "is no unit"},
      {"id,lower,upper,size\n,,,kb\na,0,2,1\n", "is no unit"},
      {"id,lower,upper,size\n,,inclusive,\na,0,2,1\n", "is no unit"},
      {"id,lower,upper,size\n,ms,us,\na,0,2,1\n", "'lower' is in ms, but 'upper' in us"},
      {"id,lower,upper,size (B)\n,,,KiB\na,0,2,1\n", "in both B and KiB"},
      {"id,lower,upper,size\n,,,KiB\na,0,2,0.1\n", "no whole number of bytes"},
      {"id;lower;upper;size\n;;;KiB\na;0;2;1,125\n", "ambiguous"}};
  for (const auto& row : cases) {
    EXPECT_THAT(refusal([&] { buffer(row.first); }), HasSubstr(row.second));
  }
}

TEST_F(TableUnits, OfCosts) {
  for (const char* text :
       {"component,size,width,read_pj,write_pj,leakage_mw,area_mm2\n,KiB,bits,nJ,nJ,uW,um2\n"
        "rom,1,64,0.64,1.28,500,2000\n",
        "Component,Size (B),Width (B),Read (pJ/bit),Write [nJ],Leakage (W),Area (mm^2)\n"
        "rom,1024,8,10,1.28,0.0005,0.002\n",
        "component,size,width,read_nj,write_nj,leakage_uw,area_um2\nrom,1 "
        "KiB,64,0.64,1.28,500,2000\n",
        "component;size;width;read_pj;write_pj;leakage;area\n"
        "rom;1 KiB;64-bit;0,64 nJ;20 pJ/bit;0,5 mW;0,002 mm2\n"}) {
    SCOPED_TRACE(text);
    const Price found = price(text);
    EXPECT_NEAR(found.read_pj, 640, 1e-9);
    EXPECT_NEAR(found.write_pj, 1280, 1e-9);
    EXPECT_NEAR(found.leakage_mw, 0.5, 1e-12);
    EXPECT_NEAR(found.area_mm2, 0.002, 1e-12);
  }
  EXPECT_THAT(notices, IsEmpty());
  EXPECT_THAT(refusal([&] { price("component,width,read_pj\n,,mW\nrom,8,1\n"); }),
              HasSubstr("'mW' is no unit that 'read_pj' can have"));
  EXPECT_THAT(refusal([&] { price("component,width,read_pj\nrom,8,640e-12\n"); }),
              HasSubstr("too small to be in pJ"));
  EXPECT_THAT(refusal([&] { price("component,width,read_pj,area\nrom,8,1,2\n"); }),
              HasSubstr("t:2: area '2' has no unit"));
}

TEST_F(TableUnits, OfMeasurements) {
  for (const char* text :
       {"k,c,cycles\n,,kcycles\n8,8,2.5\n", "k,c,cycles\nfilters,channels,us\n8,8,5\n",
        "k,c,Measured (ms)\n8,8,0.005\n", "k;c;cycles\n-;-;cycles\n8;8;2500\n"}) {
    EXPECT_DOUBLE_EQ(run(text).cycles, 2500) << text;
  }
  const MeasuredRun sized =
      run("k,c,input_density,sram.size,lanes.size,cycles\n,,%,KiB,PEs,\n8,8,1,64,16,9\n");
  EXPECT_EQ(sized.layer.value_or(Layer{}).operands.at(2).density.share, 0.01);
  EXPECT_THAT(sized.sizes,
              ElementsAre(::testing::Pair("sram", "64 KiB"), ::testing::Pair("lanes", "16")));
  EXPECT_THAT(refusal([&] { run("k,c,cycles\n,,ms\n8,8,5\n", 0); }),
              HasSubstr("needs the chip's clock"));
  EXPECT_THAT(refusal([&] { run("k,c,cycles\nthousands,,\n8,8,5\n"); }), HasSubstr("is no unit"));
}

TEST_F(TableUnits, AWordThatOnlyLooksLikeAUnitMakesNoColumn) {
  run("k,c,n_filters,cycles\n8,8,4,9\n");
  EXPECT_THAT(notices, ElementsAre(HasSubstr("column 'n_filters' is ignored")));
}

}  // namespace
}  // namespace tilewright::testing

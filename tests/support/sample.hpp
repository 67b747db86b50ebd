#pragma once

#include "datafs/log/log.hpp"

/// One of every kind of node, type and metadata. The released fixtures hold exactly this, so it must never change.
inline void fill_sample(const datafs::Dir& top) {
  using namespace datafs;
  top.set_meta("", "title", "a sample");
  top.set("params/lrate", 0.04F);
  top.set("params/epochs", 50);
  top.set("params/name", "première");
  top.set_meta("params/lrate", "unit", "1/s");
  top.set_meta("params/lrate", "range", Meta::List{0, 1.0, std::numeric_limits<double>::infinity(), nullptr});
  for (int code = 0; code < static_cast<int>(DType::string); ++code) {
    const auto dtype = static_cast<DType>(code);
    top.set({"types", to_string(dtype)}, Array(std::vector{1, 0, 1, 1, 0, 0}).reshaped({3, 2}).astype(dtype));
  }
  top.set("types/string",
          Array(std::vector<std::string>{"a", "", "日本語", "tab\there", "007", "=1+1"}).reshaped({3, 2}));

  const Log log(top.dir("log"), {"epoch", "trial"}, {.reducers = {"mean", "sd", "sem", "count"}});
  for (int epoch = 0; epoch < 3; ++epoch) {
    for (int trial = 0; trial < 4; ++trial) {
      log.stat<float>("sse") = 0.25 * trial + epoch;
      if (trial % 2 == 1) log.stat<int>("hits") = trial;
      if (epoch > 0) log.stat<std::string>("name") = "trial " + std::to_string(trial);
      log.end("trial");
    }
    log.end("epoch");
  }
  top.remove_meta("log/trial", "datafs.parameters");
  top.series<double>("odd/no rows", {2, 3});
  top.set("odd/ends in nul", std::string("a\0", 2));
  top.set("odd/extremes", {std::numeric_limits<std::int64_t>::min(), std::numeric_limits<std::int64_t>::max()});
  top.set("odd/secret", 1);
  top.set_meta("odd/secret", "hidden", true);
  top.write_file("notes.md", "# Notes\n");
  top.dir("empty");
}

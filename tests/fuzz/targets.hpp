// One target for each parser. Any input may be refused with an `Error`; anything else that it causes is a fault.
#pragma once

#include <map>

#include "datafs/formats.hpp"
#include "datafs/formats/tensorboard/events.hpp"
#include "datafs/formats/trackers/mlflow.hpp"
#include "datafs/io/journal/history.hpp"
#include "datafs/io/journal/version3/side_journal.hpp"
#include "datafs/io/json/sidecar.hpp"
#include "datafs/io/npy/layout.hpp"
#include "datafs/io/text/read.hpp"
#include "datafs/io/zip/zip.hpp"
#include "datafs/store/detail/trees.hpp"
#include "datafs/table/detail/units.hpp"
#include "datafs/table/expression.hpp"
#include "shell/trace/trace.hpp"

namespace fuzz {

using namespace datafs;
using namespace datafs::detail;

inline const Import& quiet() {
  static const Import import({.warn = [](const std::string&) {}});
  return import;
}

inline void read_all(Pinned node) {
  node.expand();
  const Store checked(node);
  const Pinned top = as_directory(std::move(node));
  for (const LayoutFile& file : layout_files(top)) {
    StringSink sink;
    layout_content(*file.node)->write_to(sink);
  }
}

inline void as_file(const char* extension, const Bytes& bytes) {
  Pinned node = read_as(*find_format(extension), {memory_file("input", bytes), quiet()});
  node.name = "input";
  read_all(std::move(node));
}

inline void zip(const Bytes& bytes) {
  try {
    as_file(".zip", bytes);
  } catch (const Error&) {
    read_all(import_folder(salvage_zip(memory_file("input", bytes), quiet()).root, quiet()));
  }
}

inline void sidecar(const Bytes& bytes) {
  const std::string written = write_sidecar(parse_sidecar(bytes.view()));
  if (write_sidecar(parse_sidecar(written)) != written)
    throw std::logic_error("a sidecar changes when it is written again");
}

// Since a fuzzer cannot forge checksums, it is the content of one record: of format version 3 if it starts as JSON
// does. A whole journal of that version is told by its start too. One of version 4 lies in a zip.
inline void journal(const Bytes& bytes) {
  const Store store;
  store.append_row({{"x", 1}, {"d/s", "text"}});
  StringSink zip;
  write_zip(store.pin(), false, zip);
  const Reader file(Bytes::adopt(std::move(zip.text)));
  Pinned base = import_folder(open_zip(opened_file("input", file), quiet()).root, quiet());
  base.expand();
  const auto files = std::make_shared<const PieceFiles>(file, file, Mapping::never, "input");
  if (bytes.view().starts_with("datafsJ")) {
    Fd side = scratch_file();
    disk().write(side, 0, bytes.view());
    if (const auto read = version3::SideJournal::read(SharedFile::of(std::move(side)), base, 0))
      read_all(read->tree(files));
  } else if (bytes.view().starts_with('[')) {
    version3::Replay replay(base);
    replay.apply(bytes, {});
    read_all(replay.tree(files));
  } else {
    History history{SavedTree(base)};
    history.apply(bytes, {});
    history.apply(Bytes::adopt(history.restated()), {});
    history.pinned(files, true).for_each([](const Pinned& tree, const EntryLabel&) { read_all(tree); });
  }
}

inline void expression(const Bytes& bytes) {
  static const Table table({{"a", std::vector{1, -2}},
                            {"b/c", std::vector{0.5F, std::nanf("")}},
                            {"s", std::vector<std::string>{"x", ""}},
                            {"v", Array(std::vector{1.0, 2.0, 3.0, 4.0}).reshaped({2, 2})},
                            {"u", ~std::uint64_t{0}},
                            {"z", std::complex(1.0, 2.0)}});
  evaluate(table, bytes.view());
}

inline void trace(const Bytes& bytes) {
  const shell::Trace read = shell::read_trace({memory_file("input", bytes), quiet()}, {.keep_elements = true});
  std::string text = summary_text(read) + data_flow_text(read);
  for (const shell::TracedRequest& request : read.requests) text += timeline_text(request);
  read_all(request_table(read).to_directory());
  read_all(tensor_tree(read));
}

// Of datafs::formats, which may have been built without it.
inline void as_added_file(const char* extension, const Bytes& bytes) {
  register_formats();
  if (find_format(extension) != nullptr) as_file(extension, bytes);
}

// Also as the content of one record, since a fuzzer cannot forge checksums.
inline void events(const Bytes& bytes) {
#ifdef DATAFS_WITH_TENSORBOARD
  struct Listener : EventListener {
    void scalar(std::string_view tag, const ScalarPoint& /*point*/) override { tags += tag; }
    void other(std::string_view tag) override { tags += tag; }
    void hparam(std::string_view name, Meta /*value*/) override { tags += name; }
    void restart(std::int64_t /*step*/) override {}
    std::string tags;
  } listener;
  if (!starts_as_events(bytes.view())) return read_event(bytes.view(), listener);
#endif
  as_added_file(".tfevents", bytes);
}

// Other starts would go to libhdf5.
inline void classic_netcdf(const Bytes& bytes) {
  if (bytes.view().starts_with("CDF")) as_added_file(".nc", bytes);
}

// A unit, and after a line break a calendar.
inline void time_unit(const Bytes& bytes) {
  const std::string text(bytes.view());
  const std::size_t end = text.find('\n');
  const Meta calendar = text.substr(end + 1);
  Pinned column = Pinned::value("t", std::vector<std::int64_t>{0, -7, 1'000'000});
  column.set_meta(Meta::Object{{"unit", text.substr(0, end)}, {"calendar", calendar}});
  in_unit(column, Meta::Object{{"unit", "seconds since 1970-01-01"}, {"calendar", calendar}}).elements();
}

inline void mlflow(const Bytes& bytes) {
  ScalarPoints points = read_mlflow_metric({memory_file("input", bytes), quiet()});
  Abandoned().settle(points);
  read_all(table_by_step({{"x", std::move(points)}}, bytes.size()));
}

/// Returns whether the input was accepted.
inline bool run(const std::string& target, std::string_view input) try {
  static const std::map<std::string, void (*)(const Bytes&)> targets = {
      {"npy", [](const Bytes& bytes) { as_file(".npy", bytes); }},
      {"text", [](const Bytes& bytes) { as_file(".csv", bytes); }},
      {"json", [](const Bytes& bytes) { as_file(".json", bytes); }},
      {"jsonl", [](const Bytes& bytes) { as_file(".jsonl", bytes); }},
      {"events", events},
      {"yaml", [](const Bytes& bytes) { as_added_file(".yaml", bytes); }},
      {"mlflow", mlflow},
      {"tar", [](const Bytes& bytes) { as_added_file(".tar", bytes); }},
      {"gzip", [](const Bytes& bytes) { as_added_file(".gz", bytes); }},
      {"netcdf3", classic_netcdf},
      {"time_unit", time_unit},
      {"zip", zip},
      {"sidecar", sidecar},
      {"journal", journal},
      {"expression", expression},
      {"trace", trace},
  };
  targets.at(target)(Bytes::copy(input));
  return true;
} catch (const Error&) {
  return false;
}

}  // namespace fuzz

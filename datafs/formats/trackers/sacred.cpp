// A run of Sacred's FileStorageObserver: config.json, metrics.json and run.json.
#include <algorithm>
#include <ctime>

#include "datafs/formats/numbers.hpp"
#include "datafs/formats/parts.hpp"
#include "datafs/formats/series.hpp"

namespace datafs::detail {
namespace {

// Of a time in UTC such as 2024-05-01T12:00:00.25. NaN for any other text.
double seconds_since_1970(const std::string& time) {
  std::tm parts{};
  const char* rest = strptime(time.c_str(), "%Y-%m-%dT%H:%M:%S", &parts);
  if (rest == nullptr) return std::nan("");
  const std::string_view fraction = rest;
  return static_cast<double>(timegm(&parts)) +
         whole_text_as<double>(fraction.substr(0, fraction.find_first_of("+Z"))).value_or(0);
}

Array own_rows(const Table& document, const std::string& name) {
  return document.contains(name) ? document.source(document.position(name)).elements() : Array::blank(DType::string, 0);
}

// Nothing if it is no series of numbers.
std::optional<ScalarPoints> sacred_points(const Table& document, const std::string& name) {
  // Sacred may have written each of numpy's numbers as an object.
  const std::string wrapped = name + "/values/value";
  const Array values = own_rows(document, document.contains(wrapped) ? wrapped : name + "/values");
  const Array steps = own_rows(document, name + "/steps");
  const Array times = own_rows(document, name + "/timestamps");
  if (values.shape().size() != 1 || steps.shape() != values.shape() || !is_real(values.dtype())) return std::nullopt;
  const View<double> numbers(values.astype(DType::float64));
  const View<std::int64_t> counts(doing("read the steps of", name, [&] { return steps.astype(DType::int64); }));
  const bool has_times = times.dtype() == DType::string && times.shape() == values.shape();
  ScalarPoints points;
  for (std::size_t row = 0; row < values.rows(); ++row) {
    if (values.is_missing(row) || steps.is_missing(row)) continue;
    const double time = has_times ? seconds_since_1970(element_text(times, row)) : std::nan("");
    points.push_back({counts[row], time, numbers[row], false});
  }
  return points;
}

std::optional<Pinned> read_sacred_metrics(Files& files, const Path& run, const Path& /*below*/) {
  constexpr std::string_view mark = "/steps";
  const std::string path = (run / "metrics.json").string();
  const std::optional<Pinned> found = files.find(path);
  const Table document = found ? table(*found) : Table();
  std::vector<ScalarSeries> all;
  Abandoned abandoned;
  for (std::string name : document.names()) {
    if (!name.ends_with(mark)) continue;
    name.resize(name.size() - mark.size());
    if (std::optional<ScalarPoints> points = sacred_points(document, name)) {
      abandoned.settle(*points);
      all.push_back({name, std::move(*points)});
    } else {
      files.warn(fmt::format("{}: '{}' is left out, as it does not have one number for each step", path, name));
    }
  }
  if (all.empty()) return std::nullopt;
  if (const auto warning = abandoned.warning(path)) files.warn(*warning);
  return table_by_step(std::move(all), files.open_file(path).size());
}

std::optional<RunState> sacred_state(Files& files, const Path& run) {
  constexpr double most_seconds_between_heartbeats = 300;
  std::optional<Pinned> record = files.find((run / "run.json").string());
  if (!record) return std::nullopt;
  record->expand(1);
  const auto text = [&](std::string_view name) {
    const Pinned* found = record->find(name);
    return found != nullptr && found->kind == Kind::value && found->outline().shape.empty()
               ? element_text(found->elements(), 0)
               : "";
  };
  const std::string status = text("status");
  if (record->children.empty()) return RunState::dead;  // it was killed while it wrote the file
  if (status == "COMPLETED") return RunState::finished;
  if (status == "FAILED") return RunState::failed;
  if (status == "QUEUED") return RunState::running;
  if (status == "RUNNING") {
    const double alive = std::fmax(seconds_since_1970(text("heartbeat")), seconds_since_1970(text("start_time")));
    const bool is_silent = static_cast<double>(std::time(nullptr)) - alive > most_seconds_between_heartbeats;
    return is_silent ? RunState::dead : RunState::running;
  }
  // An experiment may give its own interrupts any status.
  const bool is_interrupt = status == "INTERRUPTED" || status == "TIMEOUT" || record->find("experiment") != nullptr;
  return is_interrupt ? std::optional(RunState::interrupted) : std::nullopt;
}

}  // namespace

FolderFormat sacred_format() {
  return {.program = "Sacred",
          // Many programs write files of these names.
          .recognises =
              [](const std::string& name, const FolderFormat::Has& has) {
                if (!has("config.json")) return false;
                return whole_text_as<std::uint64_t>(name) ? has("metrics.json") || has("run.json")
                                                          : has("cout.txt") && has("run.json");
              },
          .tables = {{"", read_sacred_metrics}},
          .state = sacred_state,
          .beside_runs = {"_sources", "_resources"}};
}

}  // namespace datafs::detail

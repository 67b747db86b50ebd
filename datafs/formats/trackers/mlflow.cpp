// A run in MLflow's file store: meta.yaml, and a file for each metric and each parameter.
// MLflow keeps parameters as text. Numbers, `True` and `False` get their types back, `None` is missing, and `run_name`
// is added.
#include "datafs/formats/trackers/mlflow.hpp"

#include <algorithm>

#include "datafs/formats/numbers.hpp"
#include "datafs/formats/parts.hpp"

namespace datafs::detail {
namespace {

// The time in milliseconds, the value, and since MLflow 1.0 the step. The name and digest of a data set may follow.
std::optional<ScalarPoint> point_in_line(std::string_view line) {
  const auto take_field = [&] {
    const std::string_view field = line.substr(0, line.find(' '));
    line.remove_prefix(std::min(field.size() + 1, line.size()));
    return field;
  };
  const auto milliseconds = whole_text_as<double>(take_field());
  const auto value = whole_text_as<double>(take_field());
  const auto step = line.empty() ? 0 : whole_text_as<std::int64_t>(take_field());
  if (!milliseconds || !value || !step) return std::nullopt;
  return ScalarPoint{*step, *milliseconds / 1000, *value, false};
}

// A name with slashes is a file in folders.
void each_named_file(Files& files, const Path& top, const Path& below,
                     const std::function<void(const std::string& name, const InputFile&)>& use) {
  const std::string path = (top / below).string();
  const SplitPath split = files.split(path);
  if (below.empty() && !split.inner.empty() && !files.find(path)) return;
  const bool is_folder = split.inner.empty() ? split.is_folder : files.open(path).is_directory();
  if (!is_folder) return use(below.string(), files.open_file(path));
  for (const DirEntry& entry : files.list(path)) {
    if (!entry.name.starts_with('.')) each_named_file(files, top, below / entry.name, use);
  }
}

// What meta.yaml says, each as text.
std::map<std::string, std::string> mlflow_facts(Files& files, const Path& run) {
  Pinned meta = files.open((run / "meta.yaml").string());
  meta.expand(1);
  std::map<std::string, std::string> facts;
  for (const Pinned& fact : meta.children) {
    if (fact.kind == Kind::value && fact.outline().shape.empty()) facts[fact.name] = element_text(fact.elements(), 0);
  }
  return facts;
}

bool is_deleted_in_mlflow(Files& files, const Path& run) try {
  return mlflow_facts(files, run)["lifecycle_stage"] == "deleted";
} catch (const Error&) {
  return false;  // whoever asks for its state or parameters learns why
}

std::optional<Pinned> read_mlflow_metrics(Files& files, const Path& run, const Path& below) {
  if (is_deleted_in_mlflow(files, run)) {
    files.warn(fmt::format("{}: the run was deleted in MLflow, so its metrics are left out", run.string()));
    return table_by_step({}, 0);
  }
  std::vector<ScalarSeries> all;
  std::uint64_t bytes = 0;
  Abandoned abandoned;
  each_named_file(files, run / "metrics", below, [&](const std::string& name, const InputFile& file) {
    all.push_back({name, doing("read", file.name(), [&] { return read_mlflow_metric(file); })});
    abandoned.settle(all.back().points);
    bytes += file.size();
  });
  if (const auto warning = abandoned.warning(run.string())) files.warn(*warning);
  return table_by_step(std::move(all), bytes);
}

// MLflow keeps what Python's `str` gives.
Array mlflow_parameter(std::string_view text) {
  text = text.substr(0, text.find_last_not_of("\r\n") + 1);
  if (text == "None") return Array::blank(DType::float64, 1).reshaped({});
  if (text == "True" || text == "False") return text == "True";
  const auto integer = whole_text_as<std::int64_t>(text);
  if (integer && std::to_string(*integer) == text) return *integer;
  const auto real = whole_text_as<double>(text);
  if (real && text.find_first_not_of("-0123456789") != std::string_view::npos) return *real;
  return is_utf8(text) ? std::string(text) : printable(text);
}

std::optional<Pinned> read_mlflow_parameters(Files& files, const Path& run, const Path& below) {
  std::vector<Pinned> values;
  each_named_file(files, run / "params", below, [&](const std::string& name, const InputFile& file) {
    values.push_back(Pinned::value(name, mlflow_parameter(file.bytes())));
  });
  const std::string name = mlflow_facts(files, run)["run_name"];
  if (below.empty() && !name.empty() && std::ranges::count(values, "run_name", &Pinned::name) == 0)
    values.insert(values.begin(), Pinned::value("run_name", name));
  return tree_of(std::move(values));
}

std::optional<RunState> mlflow_state(Files& files, const Path& run) {
  static const std::map<std::string, RunState> states = {
      {"1", RunState::running},         {"RUNNING", RunState::running}, {"2", RunState::running},
      {"SCHEDULED", RunState::running}, {"3", RunState::finished},      {"FINISHED", RunState::finished},
      {"4", RunState::failed},          {"FAILED", RunState::failed},   {"5", RunState::interrupted},
      {"KILLED", RunState::interrupted}};
  const std::map<std::string, std::string> facts = mlflow_facts(files, run);
  if (facts.empty()) return RunState::dead;  // it was killed while it wrote them
  if (!facts.contains("status")) return std::nullopt;
  return states.contains(facts.at("status")) ? states.at(facts.at("status")) : RunState::dead;
}

}  // namespace

ScalarPoints read_mlflow_metric(const InputFile& file) {
  ScalarPoints points;
  std::string_view rest = file.bytes();
  for (std::size_t number = 1; !rest.empty(); ++number) {
    const std::size_t end = rest.find('\n');
    std::string_view line = rest.substr(0, end);
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
    line = line.substr(0, line.find_last_not_of(" \r") + 1);
    if (line.empty()) continue;
    const std::optional<ScalarPoint> point = point_in_line(line);
    const bool may_be_cut =
        !point || std::ranges::count(line, ' ') < 2 || (!points.empty() && point->step < points.back().step);
    if (end == std::string_view::npos && may_be_cut) {
      file.warn(fmt::format("{}: the last line is cut short, and is left out", file.name()));
    } else if (point) {
      points.push_back(*point);
    } else {
      fail(Errc::malformed, "line {}: '{}' is not a time, a value and a step", number, abridged(line, 40));
    }
  }
  return points;
}

FolderFormat mlflow_format() {
  return {.program = "MLflow",
          // git keeps no empty folder.
          .recognises =
              [](const std::string& name, const FolderFormat::Has& has) {
                constexpr std::size_t length_of_id = 32;
                if (!has("meta.yaml")) return false;
                return name.size() == length_of_id ? has("metrics") || has("params") || has("tags")
                                                   : has("metrics") && has("params");
              },
          .tables = {{"", read_mlflow_metrics}, {"metrics", read_mlflow_metrics}, {"params", read_mlflow_parameters}},
          .state = mlflow_state,
          .is_deleted = is_deleted_in_mlflow,
          .beside_runs = {"models", "datasets", "traces", "tags"}};
}

}  // namespace datafs::detail

// `Log`, its stats and its histograms.
#include "datafs/log/log.hpp"

#include "bindings/c/tensor.hpp"
#include "datafs/io/text.hpp"

using namespace datafs;
using namespace datafs::c;

// NOLINTBEGIN(readability-identifier-naming)
struct datafs_log : Holder<datafs_log, Log> {
  using Holder::Holder;
  static constexpr char type_name[] = "datafs_log";
};
struct datafs_stat : Holder<datafs_stat, AnyStat> {
  using Holder::Holder;
  static constexpr char type_name[] = "datafs_stat";
};
struct datafs_histogram : Holder<datafs_histogram, Histogram> {
  using Holder::Holder;
  static constexpr char type_name[] = "datafs_histogram";
};
// NOLINTEND(readability-identifier-naming)

namespace {

std::string text_or_empty(const char* text) { return text == nullptr ? "" : text; }

// Without the blanks around each, and without empty ones.
std::vector<std::string> parts_of(std::string_view text, char separator) {
  std::vector<std::string> parts;
  while (!text.empty()) {
    const std::string_view part = text.substr(0, text.find(separator));
    text.remove_prefix(std::min(part.size() + 1, text.size()));
    if (const std::size_t first = part.find_first_not_of(' '); first != std::string_view::npos)
      parts.emplace_back(part.substr(first, part.find_last_not_of(' ') + 1 - first));
  }
  return parts;
}

std::vector<Reducer> reducers_in(std::string_view text) {
  const std::vector<std::string> names = parts_of(text, ',');
  return {names.begin(), names.end()};
}

StatOptions stat_options_of(const datafs_stat_options* given) {
  const datafs_stat_options from = options_of(given);
  StatOptions options{.level = text_or_empty(from.level),
                      .cell = checked_shape(from.rank, from.cell),
                      .is_x = from.is_x != 0,
                      .is_weight = from.is_weight != 0};
  for (const std::string& entry : parts_of(text_or_empty(from.reducers), ';')) {
    const std::size_t equals = entry.find('=');
    if (equals == std::string::npos || equals == 0)
      fail(std::errc::invalid_argument, "a stat's reducers are as in 'LEVEL=mean,max', not '{}'", entry);
    options.reducers[parts_of(entry, '=').front()] = reducers_in(entry.substr(equals + 1));
  }
  Meta meta = from.meta == nullptr ? Meta(Meta::Object()) : parse_json(from.meta);
  if (!meta.is<Meta::Object>()) fail(Errc::wrong_type, "a stat's metadata must be a JSON object");
  if (from.unit != nullptr) meta.set("unit", from.unit);
  options.meta = meta.items();
  return options;
}

Log open_log(const Dir& dir, const char* path, const char* levels, const datafs_log_options& from) {
  if (std::strchr(given(levels, "the text of the levels"), ',') != nullptr)
    fail(std::errc::invalid_argument, "levels are divided by '/', as in 'block/sweep', not '{}'", levels);
  const LogOptions options{.keep_open_only = parts_of(text_or_empty(from.keep_open_only), '/'),
                           .reducers = reducers_in(text_or_empty(from.reducers))};
  return {dir.dir(given(path, "the path")), parts_of(levels, '/'), options};
}

void set_by_name(const Log& log, const char* name, const Tensor& tensor) {
  const Path path = given(name, "the name");
  if (const std::optional<AnyStat> known = log.find_stat(path))
    return tensor.give([&](const auto& x) { known->set(x); });
  const Array first = tensor.array();
  log.any_stat(path, first.dtype(), {.cell = first.shape()}).set(first);
}

}  // namespace

datafs_log* datafs_log_open(const datafs_dir* dir, const char* path, const char* levels) {
  return handle_of<datafs_log>([&] { return open_log(use(dir), path, levels, {}); });
}

datafs_log* datafs_log_open_with(const datafs_dir* dir, const char* path, const char* levels,
                                 const datafs_log_options* options) {
  return handle_of<datafs_log>([&] { return open_log(use(dir), path, levels, options_of(options)); });
}

int datafs_log_end(const datafs_log* log, const char* level) {
  return code_of([&] { use(log).end(given(level, "the level")); });
}

int datafs_log_end_row(const datafs_log* log, size_t count, datafs_stat* const* stats, const double* values) {
  return code_of([&] {
    given(stats, count, "the list of stats");
    given(values, count, "the list of values");
    std::vector<StatValue> row;
    row.reserve(count);
    for (size_t i = 0; i < count; ++i) row.emplace_back(use(stats[i]), values[i]);
    use(log).end_row(row);
  });
}

int datafs_log_end_rows(const datafs_log* log, const datafs_dir* columns) {
  return code_of([&] { use(log).end_rows(values_below(use(columns))); });
}

int datafs_log_set(const datafs_log* log, const char* name, int dtype, int rank, const size_t* shape,
                   const void* data) {
  return code_of([&] { set_by_name(use(log), name, {dtype, rank, shape, data}); });
}

int datafs_log_set_f64(const datafs_log* log, const char* name, double x) {
  return code_of([&] { set_by_name(use(log), name, {DATAFS_FLOAT64, 0, nullptr, &x}); });
}

int datafs_log_set_i64(const datafs_log* log, const char* name, int64_t x) {
  return code_of([&] { set_by_name(use(log), name, {DATAFS_INT64, 0, nullptr, &x}); });
}

int datafs_log_set_text(const datafs_log* log, const char* name, const char* text) {
  return code_of([&] { set_by_name(use(log), name, {DATAFS_STRING, 0, nullptr, &text}); });
}

int datafs_log_counter(const datafs_log* log, const char* level, int64_t* counter) {
  return code_of([&] { *given(counter, "the destination") = use(log).counter(given(level, "the level")); });
}

int datafs_log_set_counter(const datafs_log* log, const char* level, int64_t counter) {
  return code_of([&] { use(log).set_counter(given(level, "the level"), counter); });
}

datafs_array* datafs_log_step(const datafs_log* log) {
  return handle_of<datafs_array>([&] { return Array(use(log).step()); });
}

int datafs_log_rewind(const datafs_log* log, size_t count, const int64_t* step) {
  return code_of([&] {
    const std::span counters = given(step, count, "the step");
    use(log).rewind({counters.begin(), counters.end()});
  });
}

datafs_stat* datafs_stat_open(const datafs_log* log, const char* name, int dtype, const datafs_stat_options* options) {
  return handle_of<datafs_stat>(
      [&] { return use(log).any_stat(given(name, "the name"), checked_dtype(dtype), stat_options_of(options)); });
}

int datafs_stat_set(const datafs_stat* stat, int dtype, int rank, const size_t* shape, const void* data) {
  return code_of([&] { Tensor{dtype, rank, shape, data}.give([stat](const auto& x) { use(stat).set(x); }); });
}

int datafs_stat_set_f64(const datafs_stat* stat, double x) {
  return code_of([&] { use(stat).set(x); });
}

int datafs_stat_set_i64(const datafs_stat* stat, int64_t x) {
  return code_of([&] { use(stat).set(x); });
}

int datafs_stat_set_text(const datafs_stat* stat, const char* text) {
  return code_of([&] { use(stat).set(given(text, "the text")); });
}

int datafs_stat_latest(const datafs_stat* stat, const char* level, const char* aggregate, double* x) {
  return code_of(
      [&] { *given(x, "the destination") = use(stat).latest(given(level, "the level"), text_or_empty(aggregate)); });
}

int datafs_stat_so_far(const datafs_stat* stat, const char* level, const char* reducer, double* x) {
  return code_of([&] {
    *given(x, "the destination") = use(stat).so_far(given(level, "the level"), given(reducer, "the reducer"));
  });
}

datafs_histogram* datafs_histogram_open(const datafs_log* log, const char* name, size_t count, const double* edges,
                                        const datafs_stat_options* options) {
  return handle_of<datafs_histogram>([&] {
    const std::span rising = given(edges, count, "the list of edges");
    return use(log).histogram(given(name, "the name"), {rising.begin(), rising.end()}, stat_options_of(options));
  });
}

int datafs_histogram_add(const datafs_histogram* histogram, size_t count, const double* values) {
  return code_of([&] { use(histogram).add_all(given(values, count, "the list of values")); });
}

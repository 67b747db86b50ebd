#include <algorithm>

#include "datafs/base/default_floats.hpp"
#include "datafs/log/detail/state.hpp"

namespace datafs {

using namespace detail;

namespace {

void check_edges(const std::vector<double>& edges) {
  const DefaultFloats floats;
  if (edges.size() < 2 || std::ranges::any_of(edges, is_nan<double>) ||
      std::ranges::adjacent_find(edges, std::greater_equal()) != edges.end())
    fail(std::errc::invalid_argument, "it needs two or more edges, each above the one before");
}

void check_earlier_edges(const Dir& dir, const Path& path, const std::vector<double>& edges) {
  if (!dir.exists(path)) return;
  const Meta earlier = dir.meta(path)[edges_key];
  if (!earlier.is_null() && !std::ranges::equal(earlier.list(), edges, {}, &Meta::as<double>))
    fail(std::errc::invalid_argument, "it was declared with other edges");
}

std::size_t declare_counts(LogState& log, const std::string& name, std::size_t size, StatOptions options) {
  options.cell = {size};
  return log.declare(name, DType::int64, options, true);
}

}  // namespace

Histogram Log::histogram(const Path& name, const std::vector<double>& edges, const StatOptions& options) const {
  LogState& log = *state_;
  const std::lock_guard lock(log.mutex);
  Histogram made;
  made.log_ = state_;
  doing("declare the histogram", Access::shown(log.dir, name.string()), [&] {
    check_edges(edges);
    if (!options.cell.empty() || options.is_x) fail(std::errc::invalid_argument, "it takes neither `cell` nor `is_x`");
    for (const LogLevel& level : log.levels) check_earlier_edges(log.dir, Path(level.name) / name, edges);
    StatOptions of_bins = options;
    of_bins.meta.emplace_back(edges_key, edges);
    made.bins_ = declare_counts(log, name.string(), edges.size() - 1, of_bins);
    made.outside_ = declare_counts(log, name.string() + outside_suffix, 2, {options.level, {}, options.reducers});
    log.stats[made.bins_]->edges = edges;
  });
  return made;
}

void Histogram::add_all(std::span<const double> values) const {
  if (!log_)
    throw Error(make_error_code(std::errc::bad_file_descriptor), "use", "", "the histogram is bound to no log");
  const std::lock_guard lock(log_->mutex);
  LogStat& bins = *log_->stats[bins_];
  const std::vector<double>& edges = bins.edges;
  for (const double x : values) {
    if (is_nan(x)) continue;
    if (x < edges.front() || x > edges.back()) {
      ++log_->stats[outside_]->counts[x < edges.front() ? 0 : 1];
    } else {
      ++bins.counts[static_cast<std::size_t>(std::upper_bound(edges.begin(), edges.end() - 1, x) - edges.begin()) - 1];
    }
  }
  ++bins.pending.times_set;
}

}  // namespace datafs

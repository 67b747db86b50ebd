#include "bindings/python/core/step_row.hpp"

#include <charconv>

#include "datafs/table/table.hpp"

namespace datafs::python {

Log StepRow::open(const Dir& dir) {
  const std::lock_guard lock(mutex_);
  const Log log(dir, {level});
  of_ = std::make_unique<Opened>(
      Opened{dir, log, log.stat<double>("wall_time", {.meta = {{"unit", "s"}, {"plot", false}}})});
  if (const Array last = log.latest(level, level); !last.is_missing(0)) step_ = last.as<std::int64_t>();
  return log;
}

void StepRow::check(std::int64_t step) const {
  if (!has_logged_ || step >= step_) return;
  throw Error(make_error_code(std::errc::invalid_argument), "log step", std::to_string(step),
              fmt::format("the run is at step {} already, and goes back only in the first call after a resume; "
                          "give every call one global step, and log an epoch as a value",
                          step_.value_or(0)));
}

bool StepRow::go_to(std::int64_t step) {
  check(step);
  if (is_open_ && step == step_) return false;
  if (is_open_) end();
  const bool was_saved = step <= step_ && go_back_to(step);
  if (!was_saved) {
    of_->log.begin_row(step);
    opened_ = std::chrono::system_clock::now();
    of_->wall_time = std::chrono::duration<double>(opened_.time_since_epoch()).count();
  }
  step_ = step;
  is_open_ = has_logged_ = true;
  return was_saved;
}

// A row of that very step keeps its values, as for any two calls with one step, unless it is done again.
bool StepRow::go_back_to(std::int64_t step) {
  std::vector<std::pair<std::string, Array>> kept;
  std::int64_t first_dropped = 0;
  {
    const Table rows = table(of_->dir.open_dir(level));
    const View<std::int64_t> steps = rows.column<std::int64_t>(level);
    const auto row = static_cast<std::size_t>(std::lower_bound(steps.begin(), steps.end(), step) - steps.begin());
    if (row == steps.size()) return false;
    first_dropped = steps[row];
    const Table last = rows.slice(row, row + 1);
    for (std::size_t c = 0; c < last.columns() && first_dropped == step; ++c) {
      const Array value = last.column(c).take(std::vector<std::size_t>{0});
      if (last.source(c).name != level && !last.is_constant(c) && !value.is_missing(0))
        kept.emplace_back(last.source(c).name, value.reshaped(value.cell()));
    }
  }
  if (step < step_) remove_files_after(step);
  of_->log.rewind({first_dropped});
  const auto is_given_again = [&](const auto& one) { return std::ranges::count(first_keys_, one.first) != 0; };
  if (!has_logged_ && std::ranges::any_of(kept, is_given_again)) return false;
  for (const auto& [key, value] : kept) of_->log.stat_for(key, value).set(value);
  return first_dropped == step;
}

void StepRow::remove_files_after(std::int64_t step) const {
  for (const Path& path : of_->dir.glob(fmt::format("{}/**/*", files))) {
    const std::string name = path.filename();
    std::int64_t own = step;
    std::from_chars(name.data(), name.data() + name.size(), own);
    if (own > step && of_->dir.is_regular_file(path)) of_->dir.remove(path);
  }
}

void StepRow::end() {
  of_->log.end(level);
  is_open_ = false;
}

// The thread that has the lock may be the one that is crashing.
bool StepRow::end_after(std::chrono::milliseconds at_least) {
  const std::unique_lock lock(mutex_, std::chrono::system_clock::now() + std::chrono::seconds(1));
  if (!lock || !is_open_) return false;
  if (at_least.count() != 0 && std::chrono::abs(std::chrono::system_clock::now() - opened_) < at_least) return false;
  end();
  return true;
}

}  // namespace datafs::python

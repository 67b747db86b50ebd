// The scalars of a run's event files as one table by step.
#include <fmt/ranges.h>

#include <algorithm>
#include <deque>
#include <map>
#include <set>
#include <unordered_map>

#include "datafs/formats/parts.hpp"
#include "datafs/formats/tensorboard/events.hpp"
#include "datafs/store/limits.hpp"

namespace datafs::detail {
namespace {

struct ScalarSeries {
  std::string tag;
  std::string name;
  std::vector<ScalarPoint> points;
  std::size_t last_file = 0;
};

// The files of one folder, oldest first. A job that restarts from a checkpoint logs some steps again, and those count.
class FolderOfEvents final : public EventListener {
 public:
  void read(const FileInFolder& next) {
    prefix_ = next.folder.empty() ? "" : next.folder.string() + '/';
    ++file_;
    replaced_ = 0;
    doing("read", next.file.name(), [&] { read_events(next.file, *this); });
    if (replaced_ == 0) return;
    next.file.warn(
        fmt::format("{}: the run goes back to step {}, so values that it had logged from there on are left out: {}",
                    next.file.name(), restart_step_, replaced_));
  }

  void scalar(std::string_view tag, const ScalarPoint& point) override {
    auto found = by_tag_.find(tag);
    if (found == by_tag_.end()) {
      ScalarSeries& added = series.emplace_back(ScalarSeries{std::string(tag), prefix_ + std::string(tag)});
      found = by_tag_.emplace(added.tag, &added).first;
    }
    ScalarSeries& one = *found->second;
    if (std::exchange(one.last_file, file_) != file_) drop_from(point.step, one);
    one.points.push_back(point);
  }
  void other(std::string_view tag) override { other_names.insert(prefix_ + std::string(tag)); }
  void restart(std::int64_t step) override {
    for (ScalarSeries& one : series) drop_from(step, one);
  }

  std::deque<ScalarSeries> series;
  std::set<std::string> other_names;

 private:
  void drop_from(std::int64_t step, ScalarSeries& one) {
    for (; !one.points.empty() && one.points.back().step >= step; one.points.pop_back())
      restart_step_ = replaced_++ == 0 ? step : std::min(restart_step_, step);
  }

  std::unordered_map<std::string_view, ScalarSeries*> by_tag_;
  std::string prefix_;
  std::size_t file_ = 0;
  std::size_t replaced_ = 0;
  std::int64_t restart_step_ = 0;
};

// A step has as many rows as the tag that was logged most often at it.
std::vector<std::int64_t> steps_of_rows(const std::vector<ScalarSeries*>& all, std::uint64_t file_bytes) {
  std::vector<std::int64_t> steps;
  std::vector<std::int64_t> own;
  for (ScalarSeries* one : all) {
    if (!std::ranges::is_sorted(one->points, {}, &ScalarPoint::step))
      std::ranges::stable_sort(one->points, {}, &ScalarPoint::step);
    own.clear();
    for (const ScalarPoint& point : one->points) own.push_back(point.step);
    std::ranges::set_union(std::exchange(steps, {}), own, std::back_inserter(steps));
    if (steps.size() * all.size() >
        std::max<std::uint64_t>(limits::sparse_cells, limits::sparse_cells_per_byte * file_bytes))
      fail(Errc::too_large, "its {} tags share so few steps that their table would be nearly all missing", all.size());
  }
  return steps;
}

Pinned table_by_step(const std::vector<ScalarSeries*>& all, std::uint64_t file_bytes) {
  const std::vector<std::int64_t> steps = steps_of_rows(all, file_bytes);
  std::vector<double> times(steps.size(), HUGE_VAL);
  std::vector<Pinned> columns(2);
  std::set<std::string> names = {"step", "wall_time"};
  for (const ScalarSeries* one : all) {
    std::vector<double> values(steps.size(), std::nan(""));
    std::size_t row = 0;
    for (const ScalarPoint& point : one->points) {
      while (steps[row] != point.step) ++row;
      times[row] = std::min(times[row], point.wall_time);
      values[row++] = is_nan(point.value) ? failed_number<double> : point.value;
    }
    std::string name = one->name;
    while (!names.insert(name).second) name.insert(0, "_");
    const bool is_float32 = std::ranges::all_of(one->points, &ScalarPoint::is_float32);
    columns.push_back(Pinned::value(
        name, is_float32 ? Array(std::vector<float>(values.begin(), values.end())) : Array(std::move(values))));
  }
  columns[0] = Pinned::value("step", steps);
  declare(columns[0], Role::index);
  columns[1] = Pinned::value("wall_time", std::move(times));
  columns[1].set_meta(Meta::Object{{"unit", "s"}, {"plot", false}});
  return tree_of(std::move(columns));
}

Pinned read_event_files(const std::vector<FileInFolder>& files) {
  constexpr std::size_t most_named = 3;
  std::deque<FolderOfEvents> folders;
  std::uint64_t bytes = 0;
  for (std::size_t i = 0; i < files.size(); ++i) {
    if (i == 0 || files[i].folder != files[i - 1].folder) folders.emplace_back();
    folders.back().read(files[i]);
    bytes += files[i].file.size();
  }
  std::vector<ScalarSeries*> all;
  std::vector<std::string> others;
  for (FolderOfEvents& folder : folders) {
    for (ScalarSeries& one : folder.series) all.push_back(&one);
    others.insert(others.end(), folder.other_names.begin(), folder.other_names.end());
  }
  if (!others.empty()) {
    const std::size_t named = std::min(others.size(), most_named);
    files.front().file.warn(
        fmt::format("{}: only scalars are read, so these are left out: '{}'{}", files.front().file.name(),
                    abridged(fmt::to_string(fmt::join(std::span(others).first(named), "', '")), 200),
                    named < others.size() ? fmt::format(" and {} more", others.size() - named) : ""));
  }
  return table_by_step(all, bytes);
}

}  // namespace

std::vector<Format> event_formats() {
  return {{.extension = ".tfevents",
           .read =
               [](const InputFile& file) {
                 return read_event_files({{{}, file}});
               },
           .recognises =
               [](std::string_view start) {
                 return starts_as_events(start) && start.find("brain.Event:") != std::string_view::npos;
               },
           .belongs_together =
               [](std::string_view name) {
                 return name.find("tfevents") != std::string_view::npos && !name.starts_with('.') &&
                        !name.ends_with(".profile-empty");
               },
           .read_together = read_event_files}};
}

}  // namespace datafs::detail

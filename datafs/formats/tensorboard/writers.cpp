#include "datafs/formats/tensorboard/writers.hpp"

#include <algorithm>
#include <deque>
#include <unordered_map>

namespace datafs::detail {
namespace {

// As in a copy of a file.
bool has_this_very_point(const ScalarPoints& points, const ScalarPoint& point) {
  const auto found = std::ranges::lower_bound(points, point.step, {}, &ScalarPoint::step);
  return found != points.end() && found->step == point.step && found->wall_time == point.wall_time;
}

}  // namespace

/// Takes in one file.
class FolderOfEvents::Listener final : public EventListener {
 public:
  explicit Listener(FolderOfEvents& folder) : folder_(folder) {}

  void scalar(std::string_view tag, const ScalarPoint& point) override {
    auto found = by_tag_.find(tag);
    if (found == by_tag_.end()) {
      ScalarSeries& added = series.emplace_back(ScalarSeries{std::string(tag)});
      found = by_tag_.emplace(added.name, &added).first;
    }
    found->second->points.push_back(point);
    writer.begin = std::min(writer.begin, point.wall_time);
    writer.end = std::max(writer.end, point.wall_time);
  }
  void other(std::string_view tag) override { folder_.other_tags.emplace(tag); }
  void hparam(std::string_view name, Meta value) override { hparams.insert_or_assign(std::string(name), value); }
  void restart(std::int64_t step) override {
    writer.purge_step = std::min(writer.purge_step.value_or(step), step);
    for (ScalarSeries& one : series) abandoned.drop_from(step, one.points);
  }

  Writer writer;
  std::deque<ScalarSeries> series;
  std::map<std::string, Meta> hparams;
  Abandoned abandoned;

 private:
  FolderOfEvents& folder_;
  std::unordered_map<std::string_view, ScalarSeries*> by_tag_;
};

void FolderOfEvents::read(const InputFile& file) {
  Listener heard(*this);
  doing("read", file.name(), [&] { read_events(file, heard); });
  if (!heard.hparams.empty()) hparams = Meta::Object(heard.hparams.begin(), heard.hparams.end());
  purge(heard.writer, heard.abandoned);
  for (ScalarSeries& one : heard.series) {
    heard.abandoned.settle(one.points);
    add(one.name, {heard.writer, std::move(one.points)}, heard.abandoned);
  }
  if (const auto warning = heard.abandoned.warning(file.name())) file.warn(*warning);
}

// Workers that restart together do not purge each other.
void FolderOfEvents::purge(const Writer& writer, Abandoned& abandoned) {
  if (!writer.purge_step) return;
  for (auto& [tag, stretches] : stretches_) {
    for (Stretch& earlier : stretches) {
      const bool is_fellow = earlier.writer.purge_step == writer.purge_step && earlier.writer.end > writer.begin;
      if (!is_fellow) abandoned.drop_from(*writer.purge_step, earlier.points);
    }
  }
}

void FolderOfEvents::add(const std::string& tag, Stretch next, Abandoned& abandoned) {
  if (!stretches_.contains(tag)) tags_.push_back(tag);
  std::vector<Stretch>& stretches = stretches_[tag];
  if (next.points.empty()) return;
  const ScalarPoint& first = next.points.front();
  for (Stretch& earlier : stretches) {
    const bool ran_beside_it = earlier.writer.end > next.writer.begin && next.writer.end > earlier.writer.begin;
    if (!ran_beside_it || has_this_very_point(earlier.points, first)) abandoned.drop_from(first.step, earlier.points);
  }
  std::erase_if(stretches, [](const Stretch& stretch) { return stretch.points.empty(); });
  stretches.push_back(std::move(next));
}

std::vector<ScalarSeries> FolderOfEvents::take_series() {
  std::vector<ScalarSeries> all;
  for (const std::string& tag : tags_) {
    ScalarPoints& points = all.emplace_back(ScalarSeries{tag}).points;
    for (const Stretch& stretch : std::exchange(stretches_[tag], {}))
      points.insert(points.end(), stretch.points.begin(), stretch.points.end());
  }
  return all;
}

}  // namespace datafs::detail

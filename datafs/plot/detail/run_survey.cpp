#include "datafs/plot/detail/run_survey.hpp"

#include <fmt/ranges.h>

#include "datafs/table/detail/rounded_keys.hpp"
#include "datafs/table/elements.hpp"

namespace datafs::detail {
namespace {

std::partial_ordering compare_with_place(std::span<const View<double>> keys, std::size_t row, const Place& place) {
  keys = keys.last(std::min(keys.size(), place.size()));
  for (std::size_t k = 0; k < keys.size(); ++k) {
    const double near = 1e-6 * std::abs(place[k]);  // beyond which it is more than rounding
    const double key = std::abs(keys[k][row] - place[k]) > near ? keys[k][row] : without_rounding(keys[k][row]);
    if (key != place[k]) return key <=> place[k];
  }
  return std::partial_ordering::equivalent;
}

// The positions in the part of the values that lie first and last along `keys`.
std::optional<std::array<std::size_t, 2>> ends_of_values(const Part& part, const View<double>& values,
                                                         const std::vector<View<double>>& keys, bool is_in_order) {
  const auto is_there = [&](std::size_t i) {
    const std::size_t row = part.row(i);
    return !is_gap(values[row]) && std::ranges::none_of(keys, [&](const auto& key) { return is_nan(key[row]); });
  };
  std::size_t first = 0;
  while (first < part.size && !is_there(first)) ++first;
  if (first == part.size) return std::nullopt;
  std::size_t last = is_in_order ? part.size - 1 : first;
  while (!is_there(last)) --last;
  for (std::size_t i = first + 1; !is_in_order && i < part.size; ++i) {
    if (!is_there(i)) continue;
    if (comes_before(keys, part.row(i), part.row(first))) first = i;
    if (!comes_before(keys, part.row(i), part.row(last))) last = i;
  }
  return std::array{first, last};
}

void find_ends(RunSurvey::Span& span, const Part& part, const View<double>& values,
               const std::vector<View<double>>& keys, bool is_in_order) {
  const auto ends = ends_of_values(part, values, keys, is_in_order);
  if (!ends) return;
  const auto place_of = [&](std::size_t i) {
    Place place;
    for (const View<double>& key : keys) place.push_back(without_rounding(key[part.row(i)]));
    return keys.empty() ? Place{static_cast<double>(i)} : place;
  };
  span.first = place_of(ends->front());
  span.last = place_of(ends->back());
  span.ends_failed = is_failed(values[part.row(ends->back())]);
}

// Such as "epoch 1, step 7".
std::string counters_text(const Table& row, const Names& counters) {
  Names texts;
  for (const std::string& name : counters) {
    const Array value = row.column(name);
    if (value.is_missing(0) || count_failed(value) != 0) continue;
    if (!is_source_name(name)) texts.push_back(name + ' ' + element_text(value, 0));
  }
  return fmt::format("{}", fmt::join(texts, ", "));
}

void find_failure(RunSurvey::Span& span, const Part& part, const View<double>& values, const Table& batch,
                  const Names& counters) {
  for (std::size_t i = 0; i < part.size && !span.failed_row; ++i) {
    if (!is_failed(values[part.row(i)])) continue;
    span.failed_row = i;
    span.failed_at = counters_text(batch.slice(part.row(i), part.row(i) + 1), counters);
  }
}

constexpr std::string_view diverged = "diverged";
constexpr std::size_t most_runs_named = 3;

// For the name of a run's state. Empty if nothing is wrong with that.
std::string how_it_stopped(const Array& states, std::size_t row) {
  if (states.dtype() != DType::string || states.is_missing(row)) return "";
  const std::string_view state = states.text(row);
  if (state == "dead") return "died";
  return state == "failed" || state == "interrupted" ? std::string(state) : "";
}

// `later` comes after so many rows.
void extend_span(RunSurvey::Span& span, RunSurvey::Span later, std::size_t rows, bool is_placed_by_row) {
  if (!span.failed_row && later.failed_row) {
    span.failed_row = rows + *later.failed_row;
    span.failed_at = later.failed_at;
  }
  if (later.stop && is_placed_by_row && later.has_values) later.stop->place.back() += static_cast<double>(rows);
  const bool had_diverged = later.has_only_diverged && span.stop && span.stop->how == diverged;
  if (later.has_values && !had_diverged) span.stop = later.stop;
  span.has_values = span.has_values || later.has_values;
  if (later.first.empty()) return;
  if (is_placed_by_row) {
    later.first.back() += static_cast<double>(rows);
    later.last.back() += static_cast<double>(rows);
  }
  if (span.first.empty() || later.first < span.first) span.first = later.first;
  if (later.last < span.last) return;
  span.last = later.last;
  span.ends_failed = later.ends_failed;
}

// Both are in order. The count is least where the first run begins, or just after one ends.
std::size_t fewest_that_reach(const std::vector<Place>& firsts, const std::vector<Place>& lasts) {
  const auto up_to = [](const std::vector<Place>& places, const Place& place) {
    return static_cast<std::size_t>(std::ranges::upper_bound(places, place) - places.begin());
  };
  std::size_t fewest = up_to(firsts, firsts.front());
  for (const Place& last : lasts) {
    const std::size_t going_on = up_to(firsts, last) - up_to(lasts, last);
    if (going_on != 0) fewest = std::min(fewest, going_on);
  }
  return fewest;
}

}  // namespace

Coverage::Standing Coverage::at(std::span<const View<double>> keys, std::size_t row) const {
  if (failed_from && std::is_gteq(compare_with_place(keys, row, *failed_from))) return Standing::failed;
  if (lacks_a_run || std::is_lt(compare_with_place(keys, row, from)) || std::is_gt(compare_with_place(keys, row, to)))
    return Standing::fewer_runs;
  return Standing::all_runs;
}

std::string Stops::remark() const {
  if (runs == 1) return all.front().how;
  std::map<std::string, std::size_t> counts;
  for (const Stop& stop : all) ++counts[stop.how];
  Names parts;
  for (const auto& [how, count] : counts)
    parts.push_back(parts.empty() ? fmt::format("{} of {} runs {}", count, runs, how)
                                  : fmt::format("{} {}", count, how));
  return fmt::format("{}", fmt::join(parts, ", "));
}

bool has_diverged(const Curve& curve) { return curve.remark.find(diverged) != std::string::npos; }

RunSurvey RunSurvey::of(const PlotRows& rows, Plan plan) {
  RunSurvey survey(std::move(plan));
  rows.scan({survey.needed()}, [&](const PlotBatch& batch) -> PlotRows::InOrder {
    return [&, stretches = survey.prepare(batch.table, parts_of(batch.table, survey.keys_))] {
      survey.add(stretches);
      return true;
    };
  });
  return survey;
}

Names RunSurvey::needed() const {
  return union_of(union_of(keys_, plan_.columns), union_of(union_of(plan_.counters, plan_.along), {plan_.states}));
}

std::vector<RunSurvey::Stretch> RunSurvey::prepare(const Table& batch, const std::vector<Part>& parts) const {
  if (parts.empty()) return {};
  std::vector<View<double>> along;
  for (const std::string& name : plan_.has_spans ? plan_.along : Names()) along.push_back(batch.column<double>(name));
  std::vector<Stretch> all;
  for (const Part& part : parts) {
    Stretch& stretch = all.emplace_back(Stretch{part.keys, part.size});
    stretch.columns.resize(plan_.columns.size());
    if (along.empty()) continue;
    stretch.rises = along.size() == 1 && rises_throughout(part, along.back());
    stretch.first_x = along.back()[part.row(0)];
    stretch.last_x = along.back()[part.row(part.size - 1)];
  }
  Names hows(parts.size());
  if (!plan_.states.empty()) {
    std::vector<std::size_t> firsts(parts.size());
    std::ranges::transform(parts, firsts.begin(), [](const Part& part) { return part.row(0); });
    const Array states = batch.select({plan_.states}).take(firsts).column(0);
    for (std::size_t p = 0; p < parts.size(); ++p) hows[p] = how_it_stopped(states, p);
  }
  for (std::size_t c = 0; c < plan_.columns.size(); ++c) {
    const View<double> values = batch.column<double>(plan_.columns[c]);
    const bool has_failed = count_failed(values) != 0;
    for (std::size_t p = 0; p < parts.size(); ++p) {
      if (plan_.has_spans) find_ends(all[p].columns[c], parts[p], values, along, all[p].rises);
      if (has_failed) find_failure(all[p].columns[c], parts[p], values, batch, plan_.counters);
      find_stop(all[p].columns[c], parts[p], values, batch, hows[p]);
    }
  }
  return all;
}

// `how` is what its state says. Whatever that is, a run has diverged if its last value is not finite.
void RunSurvey::find_stop(Span& span, const Part& part, const View<double>& values, const Table& batch,
                          std::string how) const {
  std::size_t end = part.size;
  while (end != 0 && is_gap(values[part.row(end - 1)])) --end;
  span.has_values = end != 0;
  const bool are_runs = plan_.x_counts_rows || !plan_.runs.empty();
  if (are_runs && span.has_values && !is_finite(values[part.row(end - 1)])) {
    how = diverged;
    std::size_t after_finite = end;
    for (; after_finite != 0 && !is_finite(values[part.row(after_finite - 1)]); --after_finite) {
      if (!is_gap(values[part.row(after_finite - 1)])) end = after_finite;
    }
    span.has_only_diverged = after_finite == 0;
  }
  if (how.empty()) return;
  Stop& stop = span.stop.emplace(Stop{std::move(how)});
  if (!span.has_values) return;
  const Table last = batch.slice(part.row(end - 1), part.row(end - 1) + 1);
  stop.at = counters_text(last, plan_.counters);
  if (plan_.along.empty()) stop.place = {static_cast<double>(end - 1)};
  for (const std::string& name : plan_.along)
    stop.place.push_back(is_plottable(source_of(last, name)) ? without_rounding(last.column<double>(name)[0]) : NAN);
}

void RunSurvey::add(const std::vector<Stretch>& stretches) {
  for (const Stretch& later : stretches) {
    const std::size_t number = numbers_.number(later.keys);
    if (number == runs_.size()) {
      runs_.push_back(later);
      continue;
    }
    Stretch& run = runs_[number];
    for (std::size_t c = 0; c < run.columns.size(); ++c)
      extend_span(run.columns[c], later.columns[c], run.rows, plan_.along.empty());
    run.rows += later.rows;
    run.rises = run.rises && later.rises && run.last_x < later.first_x;
    run.last_x = later.last_x;
  }
}

std::optional<Coverage> RunSurvey::coverage_of(const std::vector<const Stretch*>& runs, std::size_t column) const {
  const auto has_length = [](const Stretch* run) { return run->rows > 1; };
  if (!plan_.x_counts_rows && (!std::ranges::all_of(runs, &Stretch::rises) || std::ranges::none_of(runs, has_length)))
    return std::nullopt;
  Coverage coverage{.runs = runs.size()};
  std::vector<Place> firsts, lasts;
  for (const Stretch* run : runs) {
    const Span& span = run->columns[column];
    if (span.first.empty()) continue;
    firsts.push_back(span.first);
    lasts.push_back(plan_.carries ? Place(span.last.size(), HUGE_VAL) : span.last);
    if (span.ends_failed) coverage.failed_from = std::min(coverage.failed_from.value_or(span.last), span.last);
  }
  if (firsts.empty()) return std::nullopt;
  std::ranges::sort(firsts);
  std::ranges::sort(lasts);
  coverage.from = firsts.back();
  coverage.to = lasts.front();
  coverage.lacks_a_run = firsts.size() < runs.size();
  if (!coverage.lacks_a_run && coverage.from == firsts.front() && coverage.to == lasts.back()) return std::nullopt;
  coverage.fewest = fewest_that_reach(firsts, lasts);
  return coverage;
}

std::optional<std::size_t> RunSurvey::position_or_x(const std::string& column) const {
  auto found = std::ranges::find(plan_.columns, column);
  if (found == plan_.columns.end() && !plan_.along.empty())
    found = std::ranges::find(plan_.columns, plan_.along.back());
  if (found == plan_.columns.end()) return std::nullopt;
  return static_cast<std::size_t>(found - plan_.columns.begin());
}

std::map<Names, Coverage> RunSurvey::coverages(const std::string& column) const {
  const std::optional<std::size_t> position = position_or_x(column);
  if (!plan_.has_spans || !position) return {};
  std::map<Names, std::vector<const Stretch*>> runs_of_series;
  for (const Stretch& run : runs_)
    runs_of_series[{run.keys.begin(), run.keys.begin() + std::ssize(plan_.series)}].push_back(&run);
  std::map<Names, Coverage> all;
  for (const auto& [series, runs] : runs_of_series) {
    if (auto coverage = coverage_of(runs, *position)) all.emplace(series, std::move(*coverage));
  }
  return all;
}

std::map<Names, Stops> RunSurvey::stops(const std::string& column) const {
  const std::optional<std::size_t> position = position_or_x(column);
  if (!position) return {};
  std::map<Names, Stops> all;
  for (const Stretch& run : runs_) {
    Stops& own = all[{run.keys.begin(), run.keys.begin() + std::ssize(plan_.series)}];
    ++own.runs;
    if (const std::optional<Stop>& stop = run.columns[*position].stop) own.all.push_back(*stop);
  }
  std::erase_if(all, [](const auto& series) { return series.second.all.empty(); });
  return all;
}

bool RunSurvey::has_stopped(const Names& run, const std::string& column) const {
  const std::optional<std::size_t> number = numbers_.find(run), position = position_or_x(column);
  return number && position && runs_[*number].columns[*position].stop;
}

std::string RunSurvey::note_on_stops(const std::string& column) const {
  const std::optional<std::size_t> position = position_or_x(column);
  Names names, told;
  std::size_t untold = 0;
  for (std::size_t r = 0; position && r < runs_.size(); ++r) {
    const Span& span = runs_[r].columns[*position];
    if (!span.stop || (span.stop->how == diverged && span.failed_row)) continue;
    if (told.size() == most_runs_named) {
      ++untold;
      continue;
    }
    if (names.empty()) names = names_of_runs();
    told.push_back(fmt::format("{} {}{}{}{}", names[r].empty() ? "the run" : names[r],
                               span.stop->how == "interrupted" ? "was " : "", span.stop->how,
                               span.stop->at.empty() ? "" : " at ", span.stop->at));
  }
  if (untold != 0) told.push_back(fmt::format("{} more went wrong", untold));
  return fmt::format("{}", fmt::join(told, "; "));
}

// By the keys in which they differ. The paths make those of the series needless.
Names RunSurvey::names_of_runs() const {
  Names names(runs_.size());
  bool has_paths = false;
  for (const std::string& key : union_of(plan_.runs, plan_.series)) {
    if (has_paths && !is_among(plan_.runs, key)) continue;
    const auto position = static_cast<std::size_t>(std::ranges::find(keys_, key) - keys_.begin());
    const Names texts = numbers_.texts(position, is_source_name(key));
    if (std::ranges::adjacent_find(texts, std::not_equal_to()) == texts.end()) continue;
    has_paths = has_paths || is_source_name(key);
    for (std::size_t r = 0; r < names.size(); ++r)
      names[r] += (names[r].empty() ? "" : ", ") + (is_source_name(key) ? "" : key + ' ') + texts[r];
  }
  return names;
}

std::string RunSurvey::note_on_failures(const std::string& column) const {
  const auto c = static_cast<std::size_t>(std::ranges::find(plan_.columns, column) - plan_.columns.begin());
  std::vector<std::size_t> failed;
  for (std::size_t r = 0; c < plan_.columns.size() && r < runs_.size(); ++r) {
    if (runs_[r].columns[c].failed_row) failed.push_back(r);
  }
  if (failed.empty()) return "";
  std::ranges::stable_sort(failed, {}, [&](std::size_t r) { return runs_[r].columns[c].failed_row; });
  const Names names = names_of_runs();
  Names places;
  for (const std::size_t r : std::span(failed).first(std::min(failed.size(), most_runs_named))) {
    const Span& span = runs_[r].columns[c];
    Names words = {names[r].empty() ? "" : "in " + names[r], span.failed_at.empty() ? "" : "at " + span.failed_at};
    if (span.failed_at.empty() && runs_[r].rows > 1)
      words.back() = fmt::format("at row {}", span.failed_row.value_or(0));
    std::erase(words, "");
    if (!words.empty()) places.push_back(fmt::format("{}", fmt::join(words, " ")));
  }
  if (failed.size() > most_runs_named) places.push_back(fmt::format("in {} more", failed.size() - most_runs_named));
  return fmt::format("{} failed{}{}", stat_of(column), places.empty() ? "" : " ", fmt::join(places, " and "));
}

}  // namespace datafs::detail

// Tecplot's ASCII data: `VARIABLES` names the columns, and each `ZONE` has its settings and then a stream of numbers.
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "datafs/io/text/cells.hpp"
#include "datafs/io/text/dialects/lines.hpp"
#include "datafs/io/text/dialects/programs.hpp"

namespace datafs::detail {
namespace {

constexpr std::string_view tecplot_gaps = " \t,\r\n";

std::string in_capitals(std::string_view text) {
  std::string capitals(text);
  for (char& c : capitals) c = c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c;
  return capitals;
}

// In capitals. Empty if the line begins no record.
std::string tecplot_keyword(std::string_view line) {
  static const std::vector<std::string_view> keywords =
      split_words("TITLE FILETYPE VARIABLES ZONE TEXT GEOMETRY CUSTOMLABELS DATASETAUXDATA VARAUXDATA");
  std::string word = in_capitals(take_word(line, " \t,="));
  return std::ranges::count(keywords, word) != 0 ? word : "";
}

bool starts_with_a_value(std::string_view line) {
  const std::string_view word = take_word(line, tecplot_gaps);
  return word.find_first_of("+-.*0123456789") == 0 || is_printed_number(word);
}

struct TecplotZone {
  TecplotZone(const TextContext& context, std::string_view header) : place(header.data()) {
    for (const Setting& setting : settings_in(header, tecplot_gaps)) {
      const std::string key = in_capitals(setting.key);
      const std::string value = in_capitals(setting.value);
      const auto count = static_cast<double>(whole_number(value).value_or(0));
      if (key == "T") title = trimmed(setting.value);
      if (key == "SOLUTIONTIME") time = setting.value;
      if (key == "I" || key == "J" || key == "K") points = points.value_or(1) * count;
      if (key == "N" || key == "NODES") nodes = count;
      if (key == "F" || key == "DATAPACKING") is_by_variable = value.ends_with("BLOCK");
      if (key == "VARSHARELIST" || key == "PASSIVEVARLIST" || key == "D" ||
          (key == "VARLOCATION" && value.find("CELLCENTERED") != std::string::npos))
        fail(Errc::unsupported, "{}this zone has {}, so its variables do not each have a value at every point",
             context.place(place), key);
    }
    if (nodes) points = nodes;
  }

  const char* place;
  std::string_view title;
  std::optional<std::string_view> time;
  std::optional<double> points;  // a product that cannot overflow
  /// Of finite elements, whose connections follow the values.
  std::optional<double> nodes;
  std::optional<bool> is_by_variable;
};

class TecplotCutter {
 public:
  explicit TecplotCutter(const TextContext& context) : context_(context), lines_(context, context.text) {
    cut_.counter = "zone";
    cut_.counter_role = Role::part;
    cut_.counts_every_block = true;
    cut_.roles = {{"SOLUTIONTIME", Role::index}};
  }

  Cut cut() && {
    while (!lines_.done()) take(trimmed(lines_.next()));
    end_zone();
    std::set<std::string> titles = {""};
    if (!std::ranges::all_of(cut_.blocks, [&](const TextBlock& zone) { return titles.insert(zone.label).second; })) {
      for (TextBlock& zone : cut_.blocks) zone.label.clear();
    }
    return std::move(cut_);
  }

 private:
  // A record's header goes on until a line starts with a number or with another record.
  void take(std::string_view line) {
    if (line.empty() || line.starts_with('#')) return cut_.add_note(line);
    if (starts_with_a_value(line)) return take_values(line);
    if (std::string keyword = tecplot_keyword(line); !keyword.empty()) {
      end_zone();
      record_ = std::move(keyword);
      header_ = line;
    } else if (zone_) {
      return cut_.add_stray(line);
    }
    header_ = {header_.empty() ? line.data() : header_.data(), line.data() + line.size()};
    if (record_ == "VARIABLES") take_names(line);
    cut_.add_note(line);
  }

  void take_names(std::string_view line) {
    if (line.data() == header_.data()) {
      names_.clear();
      line.remove_prefix(line.find('=') + 1);
    }
    while (const std::optional<std::string_view> name = take_phrase(line, " \t,\\"))
      names_.push_back(checked_name(trimmed(*name)));
  }

  void start_zone(std::string_view first_line) {
    if (names_.empty()) context_.refuse(first_line.data(), "no VARIABLES name these values");
    const TecplotZone& zone = zone_.emplace(context_, record_ == "ZONE" ? header_ : first_line.substr(0, 0));
    if (!zone.is_by_variable && split_words(first_line, tecplot_gaps).size() != names_.size()) {
      context_.refuse(first_line.data(),
                      "this is no row of {} variables, and its zone does not say DATAPACKING=POINT or BLOCK",
                      names_.size());
    }
    spend(names_.size());
    Heading heading = heading_named(names_);
    if (zone.time) heading.keys = {"SOLUTIONTIME"};
    cut_.start(std::move(heading), std::string(zone.title));
    if (zone.time) cut_.blocks.back().keys = {{*zone.time}};
  }

  void take_values(std::string_view line) {
    if (record_ == "TEXT" || record_ == "GEOMETRY") return cut_.add_note(line);
    if (!zone_) start_zone(line);
    for (std::string_view word; !(word = take_word(line, tecplot_gaps)).empty();) {
      // `3*0.5` is that value three times.
      const std::size_t star = word.find('*');
      const std::int64_t times = star == std::string_view::npos ? 0 : whole_number(word.substr(0, star)).value_or(0);
      if (times > 0) {
        word.remove_prefix(star + 1);
        if (word.empty()) context_.refuse(word.data(), "a value should follow the asterisk");
        spend(static_cast<std::size_t>(times), word.size());
      }
      for (std::int64_t i = 0; i < std::max<std::int64_t>(times, 1); ++i) add_value(word);
    }
  }

  // What the file says once and the table has many times must not outgrow the file by much.
  void spend(std::size_t count, std::size_t bytes = 1) {
    if (count > budget_ / bytes)
      fail(Errc::too_large, "{}it repeats too many values", context_.place(lines_.whole().data()));
    budget_ -= count * bytes;
  }

  void add_value(std::string_view word) {
    const std::size_t point = count_ / names_.size();
    if (!zone_ || (zone_->nodes && static_cast<double>(point) >= *zone_->nodes)) return;
    ++count_;
    values_.push_back(word);
    if (zone_->is_by_variable == true || values_.size() < names_.size()) return;
    cut_.add_made_row(fmt::to_string(fmt::join(values_, " ")));
    values_.clear();
  }

  void end_zone() {
    if (!zone_) return;
    const std::size_t points = count_ / names_.size();
    const bool is_whole =
        count_ % names_.size() == 0 && (!zone_->points || *zone_->points == static_cast<double>(points));
    const bool goes_on = lines_.done() && context_.import.is_start;
    if (zone_->is_by_variable == true && !goes_on) {
      if (!is_whole) context_.refuse(zone_->place, "{}", why_not_whole(*zone_));
      add_transposed(points);
    } else if (!is_whole && !goes_on) {
      context_.warn(zone_->place, "{}", why_not_whole(*zone_));
    }
    zone_.reset();
    values_.clear();
    count_ = 0;
  }

  std::string why_not_whole(const TecplotZone& zone) const {
    const std::string points = zone.points ? fmt::format("{} points", *zone.points) : "whole points";
    return fmt::format("this zone has {} values, which are not {} of {} variables", count_, points, names_.size());
  }

  void add_transposed(std::size_t points) {
    std::vector<std::string_view> row(names_.size());
    for (std::size_t point = 0; point < points; ++point) {
      for (std::size_t variable = 0; variable < row.size(); ++variable)
        row[variable] = values_[variable * points + point];
      cut_.add_made_row(fmt::to_string(fmt::join(row, " ")));
    }
  }

  static constexpr std::size_t least_budget = std::size_t{1} << 22;
  static constexpr std::size_t budget_per_byte = 16;

  const TextContext& context_;
  LineCursor lines_;
  Cut cut_;
  std::size_t budget_ = std::max(least_budget, budget_per_byte* context_.text.size());
  std::vector<std::string> names_;
  std::string record_;
  std::string_view header_;
  // Of the zone whose values are being read.
  std::optional<TecplotZone> zone_;
  std::size_t count_ = 0;
  std::vector<std::string_view> values_;  // those that are in no row yet
};

}  // namespace

bool is_tecplot(std::string_view text) {
  const auto names_variables = [](std::string_view line) {
    const std::size_t equals = line.find('=');
    return equals != std::string_view::npos && in_capitals(trimmed(line.substr(0, equals))) == "VARIABLES" &&
           !starts_with_a_value(line.substr(equals + 1));
  };
  if (!has_early_line(text, names_variables, 50)) return false;
  std::string_view first;
  while ((first.empty() || first.starts_with('#')) && !text.empty()) first = trimmed(take_line(text));
  return !tecplot_keyword(first).empty();
}

Cut cut_tecplot(const TextContext& context) { return TecplotCutter(context).cut(); }

}  // namespace datafs::detail

#include "datafs/table/detail/time_origins.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "datafs/base/default_floats.hpp"
#include "datafs/store/detail/trees.hpp"

namespace datafs::detail {
namespace {

constexpr std::int64_t second_of_ticks = 1'000'000'000;
constexpr std::string_view before_origin = " since ";

struct TickLength {
  std::string_view name;  // its plural has an `s`
  std::string_view symbol;
  std::int64_t nanoseconds;
};

// Months and years are not here, since programs disagree on their lengths.
constexpr std::array<TickLength, 11> tick_lengths = {{
    {"nanosecond", "ns", 1},
    {"microsecond", "us", 1'000},
    {"millisecond", "ms", 1'000'000},
    {"msec", "ms", 1'000'000},
    {"second", "s", second_of_ticks},
    {"sec", "s", second_of_ticks},
    {"minute", "min", 60 * second_of_ticks},
    {"min", "min", 60 * second_of_ticks},
    {"hour", "h", 3'600 * second_of_ticks},
    {"hr", "h", 3'600 * second_of_ticks},
    {"day", "d", 86'400 * second_of_ticks},
}};

std::string lowered_text_of(const Meta& meta) {
  std::string text = meta.is<std::string>() ? meta.as<std::string>() : "";
  for (char& c : text) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return text;
}

std::optional<std::int64_t> length_of_tick(std::string_view word) {
  for (const TickLength& tick : tick_lengths) {
    if (word == tick.symbol || word == tick.name || word == std::string(tick.name) + 's') return tick.nanoseconds;
  }
  return std::nullopt;
}

struct OriginDate {
  std::int64_t year = 0, month = 1, day = 1;
  std::int64_t nanoseconds = 0;  // since that day began at Greenwich

  auto day_key() const { return std::tuple(year, month, day); }
};

// Reads `2000-1-1`, and then perhaps `12:30:00.5`, and then perhaps `z`, `utc` or `-6:00`.
class OriginParser {
 public:
  explicit OriginParser(std::string_view text) : rest_(text) {}

  std::optional<OriginDate> parse() {
    OriginDate date;
    skip_spaces();
    date.year = digits(4);
    expect("-");
    date.month = digits(2);
    expect("-");
    date.day = digits(2);
    skip_spaces();
    if (take("t") || is_at_digit()) date.nanoseconds = time_of_day();
    skip_spaces();
    date.nanoseconds -= zone_minutes() * 60 * second_of_ticks;
    skip_spaces();
    return is_sound_ && rest_.empty() ? std::optional(date) : std::nullopt;
  }

 private:
  bool is_at_digit() const { return !rest_.empty() && rest_.front() >= '0' && rest_.front() <= '9'; }
  bool take(std::string_view start) {
    if (!rest_.starts_with(start)) return false;
    rest_.remove_prefix(start.size());
    return true;
  }
  void expect(std::string_view start) { is_sound_ = take(start) && is_sound_; }
  void skip_spaces() { rest_.remove_prefix(std::min(rest_.find_first_not_of(' '), rest_.size())); }

  std::int64_t digits(int most) {
    is_sound_ = is_sound_ && is_at_digit();
    std::int64_t number = 0;
    for (; most > 0 && is_at_digit(); --most, rest_.remove_prefix(1)) number = 10 * number + (rest_.front() - '0');
    return number;
  }

  std::int64_t time_of_day() {
    std::int64_t seconds = 3'600 * digits(2);
    if (take(":")) seconds += 60 * digits(2);
    if (take(":")) seconds += digits(2);
    std::int64_t nanoseconds = seconds * second_of_ticks;
    if (!take(".")) return nanoseconds;
    for (std::int64_t place = second_of_ticks / 10; place != 0 && is_at_digit(); place /= 10)
      nanoseconds += place * digits(1);
    return nanoseconds;
  }

  std::int64_t zone_minutes() {
    if (rest_.empty() || take("z") || take("utc") || take("gmt")) return 0;
    const bool is_west = take("-");
    if (!is_west) take("+");
    std::int64_t minutes = 60 * digits(2);
    if (take(":") || is_at_digit()) minutes += digits(2);
    return is_west ? -minutes : minutes;
  }

  std::string_view rest_;
  bool is_sound_ = true;
};

bool is_real_calendar(std::string_view calendar) {
  return calendar == "standard" || calendar == "proleptic_gregorian" || calendar == "julian";
}

// The days before the year, and whether it is a leap year. Real calendars all count from one day.
struct CalendarYear {
  std::int64_t start = 0;
  bool is_leap = false;
};

std::optional<CalendarYear> calendar_year(const OriginDate& date, std::string_view calendar) {
  const std::int64_t year = date.year, past = year - 1;
  if (calendar == "360_day") return CalendarYear{360 * year, false};
  if (calendar == "noleap") return CalendarYear{365 * year, false};
  if (calendar == "all_leap") return CalendarYear{366 * year, true};
  if (!is_real_calendar(calendar) || year < 1) return std::nullopt;
  // In the standard calendar, the 15th of October 1582 follows the 4th.
  const bool is_before_reform = calendar == "standard" && date.day_key() < OriginDate{1582, 10, 15}.day_key();
  if (is_before_reform && date.day_key() > OriginDate{1582, 10, 4}.day_key()) return std::nullopt;
  if (is_before_reform || calendar == "julian") return CalendarYear{365 * past + past / 4 - 2, year % 4 == 0};
  return CalendarYear{365 * past + past / 4 - past / 100 + past / 400,
                      year % 4 == 0 && (year % 100 != 0 || year % 400 == 0)};
}

std::optional<std::int64_t> day_number(const OriginDate& date, std::string_view calendar) {
  const std::optional<CalendarYear> year = calendar_year(date, calendar);
  if (!year || date.month < 1 || date.month > 12) return std::nullopt;
  std::array<int, 12> months = {31, year->is_leap ? 29 : 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
  if (calendar == "360_day") months.fill(30);
  if (date.day < 1 || date.day > months.at(static_cast<std::size_t>(date.month - 1))) return std::nullopt;
  return std::accumulate(months.begin(), months.begin() + (date.month - 1), year->start + date.day - 1);
}

struct TimeAxis {
  Nanoseconds tick = 1;
  Nanoseconds origin = 0;
};

std::optional<TimeAxis> time_axis_of(const Meta& meta) {
  const std::string unit = lowered_text_of(meta["unit"]);
  const std::size_t split = unit.find(before_origin);
  if (split == std::string::npos) return std::nullopt;
  const std::optional<std::int64_t> tick = length_of_tick(unit.substr(0, split));
  const std::optional<OriginDate> date =
      OriginParser(std::string_view(unit).substr(split + before_origin.size())).parse();
  if (!tick || !date) return std::nullopt;
  const std::optional<std::int64_t> day = day_number(*date, calendar_of(meta));
  if (!day) return std::nullopt;
  return TimeAxis{*tick, Nanoseconds{*day} * tick_lengths.back().nanoseconds + date->nanoseconds};
}

class ShiftedTimes final : public Source {
 public:
  ShiftedTimes(Pinned column, const TimeShift& shift)
      : column_(std::move(column)), shift_(shift), outline_(column_.outline()) {
    const bool stays_whole = shift.own_tick % shift.wanted_tick == 0 && shift.offset % shift.wanted_tick == 0;
    outline_.dtype = is_integer(outline_.dtype) && stays_whole ? DType::int64 : DType::float64;
  }

  Outline outline() const override { return outline_; }
  bool reads_in_part() const override { return !column_.source || column_.source->reads_in_part(); }
  std::vector<RowRange> missing_rows() const override { return missing_row_marks().ranges(); }
  RowMarks missing_row_marks() const override { return has_nan(outline_.dtype) ? RowMarks() : gaps_of(column_); }
  Array elements() const override { return shifted(column_.elements()); }
  Array rows(std::size_t begin, std::size_t end) const override {
    return shifted(column_.source ? column_.source->rows(begin, end) : column_.array.slice(begin, end));
  }

 private:
  [[noreturn]] void refuse(std::int64_t x, std::string_view why) const {
    throw Error(Errc::wrong_type, "convert the column", column_.name,
                fmt::format("{} {} {} in the first path's unit", x, column_.meta()["unit"].as<std::string>(), why));
  }

  Nanoseconds since_wanted_origin(std::int64_t x) const { return x * shift_.own_tick + shift_.offset; }

  std::int64_t as_whole(std::int64_t x) const {
    const Nanoseconds ticks = since_wanted_origin(x) / shift_.wanted_tick;
    if (ticks < INT64_MIN || ticks > INT64_MAX) refuse(x, "is out of range");
    return static_cast<std::int64_t>(ticks);
  }

  // Up to the limit, neighbouring integers give different doubles.
  double as_fraction(std::int64_t x) const {
    const Nanoseconds limit = (Nanoseconds{1} << 52) * shift_.own_tick;
    const Nanoseconds time = since_wanted_origin(x);
    if (time > limit || time < -limit) refuse(x, "would be rounded");
    return in_wanted_ticks(static_cast<long double>(time));
  }

  double from_float(double x) const {
    if (!is_finite(x)) return x;
    return in_wanted_ticks(x * static_cast<long double>(shift_.own_tick) + static_cast<long double>(shift_.offset));
  }

  double in_wanted_ticks(long double time) const {
    return static_cast<double>(time / static_cast<long double>(shift_.wanted_tick));
  }

  template <class To, class From>
  Array each_shifted(const Array& rows, To (ShiftedTimes::*shift)(From) const) const {
    const Array wide = rows.astype(dtype_of<From>);
    const std::span<const From> numbers = wide.numbers<From>();
    std::vector<To> times(numbers.size());
    for (std::size_t i = 0; i < times.size(); ++i) {
      const bool is_gap = wide.has_missing_rows() && wide.gaps().has(i / wide.cell_size());
      times[i] = is_gap ? std::numeric_limits<To>::quiet_NaN() : (this->*shift)(numbers[i]);  // that of integers is 0
    }
    const Array result = Array(std::move(times)).reshaped(rows.shape());
    return std::is_integral_v<To> ? result.with_gaps(rows.gaps()) : result;
  }

  Array shifted(const Array& rows) const {
    const DefaultFloats floats;
    if (!is_integer(rows.dtype())) return each_shifted(rows, &ShiftedTimes::from_float);
    if (is_integer(outline_.dtype)) return each_shifted(rows, &ShiftedTimes::as_whole);
    return each_shifted(rows, &ShiftedTimes::as_fraction);
  }

  Pinned column_;
  TimeShift shift_;
  Outline outline_;
};

}  // namespace

std::string calendar_of(const Meta& meta) {
  if (lowered_text_of(meta["unit"]).find(before_origin) == std::string::npos) return "";
  std::string name = lowered_text_of(meta["calendar"]);
  if (name.empty() || name == "gregorian") return "standard";
  if (name == "365_day") return "noleap";
  if (name == "366_day") return "all_leap";
  return name;
}

std::optional<TimeShift> time_shift(const Meta& own, const Meta& wanted) {
  const std::optional<TimeAxis> from = time_axis_of(own), to = time_axis_of(wanted);
  if (!from || !to) return std::nullopt;
  const std::string own_calendar = calendar_of(own), wanted_calendar = calendar_of(wanted);
  const bool are_both_real = is_real_calendar(own_calendar) && is_real_calendar(wanted_calendar);
  if (own_calendar != wanted_calendar && !are_both_real) return std::nullopt;
  // Columns whose units read the same are never converted, so those must mean the same.
  if (own["unit"] == wanted["unit"] && from->origin != to->origin) return std::nullopt;
  return TimeShift{from->tick, to->tick, from->origin - to->origin};
}

std::shared_ptr<const Source> shifted_times(Pinned column, const TimeShift& shift) {
  return std::make_shared<ShiftedTimes>(std::move(column), shift);
}

}  // namespace datafs::detail

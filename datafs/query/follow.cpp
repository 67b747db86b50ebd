#include "datafs/query/follow.hpp"

#include "datafs/live/growing.hpp"
#include "datafs/query/detail/rows.hpp"
#include "datafs/table/detail/convert.hpp"
#include "datafs/table/detail/formula.hpp"

namespace datafs {
namespace {

// A line of text without its end never counts, but a row that lacks a value does once the table has been quiet.
constexpr std::chrono::years patience_for_line{100};
constexpr std::chrono::seconds patience_for_row{2};

// The writer may replace the file at any time.
LoadOptions unmapped(LoadOptions options) {
  options.map = false;
  return options;
}

// A column of text may have been given a wider type by a later line.
bool are_alike(const Table& before, const Table& now) {
  if (before.names() != now.names() || before.rows() != now.rows()) return false;
  for (std::size_t c = 0; c < now.columns() && now.rows() != 0; ++c) {
    const Array column = now.column(c);
    if (detail::converted_exactly(before.column(c), column.dtype()) != column) return false;
  }
  return true;
}

bool is_computed(const Query& query) { return !query.where.empty() || !query.calc.empty(); }

bool has_reducer(const std::string& expression) {
  const auto is_column = [](const std::string& /*name*/) { return true; };
  return !expression.empty() &&
         std::ranges::any_of(detail::parse_formula(expression, is_column).steps, detail::is_reducer);
}

// Whether a row of the result is settled once its own row has been logged.
bool keeps_earlier_rows(const Query& query) {
  const bool looks_at_all =
      has_reducer(query.where) || std::ranges::any_of(query.calc, has_reducer, &Query::Calculation::expression);
  const bool drops_rows = query.burn_in.automatic || (is_computed(query) && (query.burn_in.rows != 0 || query.flatten));
  return !looks_at_all && !drops_rows && query.total.empty() && query.join.path.empty() &&
         query.short_columns == ShortColumns::pad;
}

// A journal says so of its values, without any being read.
bool has_only_grown(const Table& before, const Table& now) {
  if (before.names() != now.names()) return false;
  for (std::size_t c = 0; c < now.columns(); ++c) {
    const Pinned& column = before.source(c);
    if (column.rewritten == 0 || column.rewritten != now.source(c).rewritten) return false;
    if (column.outline().rows() < before.rows() && column.outline() != now.source(c).outline()) return false;
  }
  return true;
}

}  // namespace

Follower::Follower(Query query, std::size_t last, LoadOptions options)
    : query_(std::move(query)), last_(last), files_(unmapped(std::move(options))) {
  if (query_.restarts == Query::Restarts::later)
    fail(std::errc::invalid_argument, "rows that have been shown cannot be taken back, as Query::restarts later would");
  if (!query_.grid.column.empty()) fail(std::errc::invalid_argument, "Query::grid gives no rows to follow");
  if (!query_.per_run.empty()) fail(std::errc::invalid_argument, "Query::per_run gives no rows to follow");
  if (query_.paths.size() != 1 || !query_.sort.empty())
    fail(std::errc::invalid_argument, "only one path can be followed, and not in sorted order");
}

// Returns whether the rows start again.
bool Follower::read_again() {
  // An archive stays open. Any other file may have changed by the time that it is read.
  const bool is_in_run = find_run_file(query_.paths.front()).has_value();
  const bool only_grows = keeps_earlier_rows(query_);
  computes_news_ = is_in_run && only_grows && is_computed(query_);
  Table fresh = query_table(files_, computes_news_ ? Query{.paths = query_.paths, .with = query_.with} : query_);
  if (!is_in_run) fresh = fresh.loaded();
  if (fresh.rows() != table_.rows()) quiet_at_ = std::chrono::steady_clock::now() + patience_for_row;
  const Table before = std::exchange(table_, std::move(fresh));
  if (version_ == 0 || table_.rows() < given_) return true;
  // A column that the query does not show may come later.
  const bool shows_new_columns = !computes_news_ || query_.columns.empty();
  const auto is_still_there = [&](const std::string& name) { return table_.contains(name); };
  if (!std::ranges::all_of(before.names(), is_still_there)) return true;
  const Table now = shows_new_columns ? table_ : table_.select(before.names());
  if (only_grows && has_only_grown(before, now)) return false;
  return !are_alike(before.slice(first_given_, given_), now.slice(first_given_, given_));
}

Follower::News Follower::next(bool has_ended) {
  if (const std::uint64_t version = files_.refresh(query_.paths.front(), patience_for_line); version != version_) {
    starts_anew_ = read_again() || starts_anew_;
    version_ = version;
    query_.remark = [](const std::string& /*said_once*/) {};
  }
  if (starts_anew_) first_given_ = given_ = computes_news_ ? 0 : table_.rows() - std::min(last_, table_.rows());
  const bool holds_back =
      !has_ended && std::chrono::steady_clock::now() < quiet_at_ && detail::last_row_is_incomplete(table_);
  const RowRange rows{given_, std::max(given_, table_.rows() - (holds_back ? 1 : 0))};
  News news{starts_anew_, table_.slice(rows.begin, rows.end)};
  if (computes_news_ && !starts_anew_ && rows.begin == rows.end) return {false, last_news_.slice(0, 0)};
  if (computes_news_) {
    Query asked = query_;
    if (starts_anew_) asked.limit = {last_, true};
    news.rows = detail::table_of_rows(files_, asked, rows);
    if (!starts_anew_ && news.rows.names() != last_news_.names()) {
      starts_anew_ = true;
      return next(has_ended);
    }
    last_news_ = news.rows;
  }
  given_ = rows.end;
  starts_anew_ = false;
  return news;
}

Follower::News Follower::poll() { return next(false); }

Follower::News Follower::drain() { return next(true); }

Follower::Progress Follower::progress(std::chrono::duration<double> wait_for_file) {
  std::optional<RunStatus> run;
  try {
    if (const auto file = find_run_file(query_.paths.front())) run = run_status(*file);
    return {run && run->state != RunState::running ? drain() : poll(), run};
  } catch (const Error& error) {
    if (error.code() != std::errc::no_such_file_or_directory) throw;
    const bool may_come =
        run ? run->state == RunState::running : std::chrono::steady_clock::now() - made_at_ < wait_for_file;
    if (may_come) return {std::nullopt, run};
    if (!run || run->state == RunState::finished) throw;
    throw Error(error.code(), error.action(), error.path(),
                fmt::format("{}; the run is {}", error.reason(), to_string(*run)));
  }
}

}  // namespace datafs

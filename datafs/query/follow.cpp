#include "datafs/query/follow.hpp"

#include "datafs/live/growing.hpp"
#include "datafs/table/detail/convert.hpp"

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

// A journal says so of its values, without any being read.
bool has_only_grown(const Table& before, const Table& now, const Query& query) {
  const bool is_computed =
      !query.where.empty() || !query.calc.empty() || !query.join.path.empty() || query.burn_in.automatic;
  if (is_computed || query.short_columns != ShortColumns::pad || before.names() != now.names()) return false;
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
  if (query_.paths.size() != 1 || !query_.sort.empty())
    fail(std::errc::invalid_argument, "only one path can be followed, and not in sorted order");
}

Follower::News Follower::poll() {
  const auto now = std::chrono::steady_clock::now();
  bool anew = false;
  if (const std::uint64_t version = files_.refresh(query_.paths.front(), patience_for_line); version != version_) {
    Table fresh = query_table(files_, query_);
    // An archive stays open. Any other file may have changed by the time that it is read.
    if (!find_run_file(query_.paths.front())) fresh = fresh.loaded();
    anew = version_ == 0 || (!has_only_grown(table_, fresh, query_) &&
                             !are_alike(table_.slice(first_given_, given_), fresh.slice(first_given_, given_)));
    anew = anew || fresh.rows() < given_;
    if (fresh.rows() != table_.rows()) quiet_at_ = now + patience_for_row;
    table_ = std::move(fresh);
    version_ = version;
  }
  if (anew) first_given_ = given_ = table_.rows() - std::min(last_, table_.rows());
  const bool holds_back = now < quiet_at_ && detail::last_row_is_incomplete(table_);
  const std::size_t begin = given_;
  given_ = std::max(given_, table_.rows() - (holds_back ? 1 : 0));
  return {anew, table_.slice(begin, given_)};
}

Follower::News Follower::drain() {
  const News news = poll();
  const std::size_t begin = std::exchange(given_, table_.rows()) - news.rows.rows();
  return {news.anew, table_.slice(begin, given_)};
}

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

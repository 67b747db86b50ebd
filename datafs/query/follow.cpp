#include "datafs/query/follow.hpp"

#include "datafs/live/growing.hpp"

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

}  // namespace

Follower::Follower(Query query, std::size_t last, LoadOptions options)
    : query_(std::move(query)), last_(last), files_(unmapped(std::move(options))) {
  if (query_.paths.size() != 1 || !query_.sort.empty())
    fail(std::errc::invalid_argument, "only one path can be followed, and not in sorted order");
}

// The header and the last row given. If these are as they were, the table is taken to have only grown.
std::string Follower::mark() const {
  const Table last_given = table_.slice(given_ - std::min<std::size_t>(given_, 1), given_);
  return header_text(last_given) + rows_text(last_given);
}

Follower::News Follower::poll() {
  const auto now = std::chrono::steady_clock::now();
  if (const std::uint64_t version = files_.refresh(query_.paths.front(), patience_for_line); version != version_) {
    const std::size_t rows_before = table_.rows();
    table_ = query_table(files_, query_).loaded();
    version_ = version;
    if (table_.rows() != rows_before) quiet_at_ = now + patience_for_row;
  }
  const bool anew = !mark_ || given_ > table_.rows() || mark_ != mark();
  if (anew) given_ = table_.rows() - std::min(last_, table_.rows());
  const bool holds_back = now < quiet_at_ && detail::last_row_is_incomplete(table_);
  const std::size_t begin = given_;
  given_ = std::max(given_, table_.rows() - (holds_back ? 1 : 0));
  mark_ = mark();
  return {anew, table_.slice(begin, given_)};
}

}  // namespace datafs

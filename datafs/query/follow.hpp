#pragma once

#include "datafs/io/status.hpp"
#include "datafs/query/query.hpp"

namespace datafs {

/// Follows the table of a running job, or of a text file that grows, as `tail -f` does. No row comes twice or in part.
class Follower {
 public:
  struct News {
    /// Whether `rows` start again: at the first call, and once a row that was given has changed or gone.
    bool anew = false;
    Table rows;
  };
  struct Progress {
    /// None while the table is not there yet.
    std::optional<News> news;
    /// None for a path that is in no run, or whose file is not there yet.
    std::optional<RunStatus> run;
  };

  /// On starting, or starting again, it gives only the `last` rows. Throws `std::errc::invalid_argument` unless the
  /// query has one path and no `sort`.
  explicit Follower(Query query, std::size_t last = Array::no_row, LoadOptions options = {});

  /// What has arrived since the last call. It does not wait, and is cheap if nothing has. Of a running job it reads the
  /// new rows; of a text file, or where later rows can change earlier ones, the whole table. It throws while the path
  /// does not exist yet, and can be called again.
  News poll();
  /// The same for a job that has ended, so a last row that lacks a value is not held back.
  News drain();
  /// `poll` while the job runs, and `drain` once it has ended. A missing table or column is an error only once the job
  /// has ended or, where there is no job, once the follower is older than `wait_for_file`.
  Progress progress(std::chrono::duration<double> wait_for_file);

 private:
  News next(bool has_ended);
  bool read_again();

  Query query_;
  std::size_t last_;
  Files files_;
  std::uint64_t version_ = 0;
  // The result or, if `computes_news_`, the stored rows that the result is computed from as they come.
  Table table_;
  Table last_news_;
  bool computes_news_ = false;
  bool starts_anew_ = false;
  std::size_t first_given_ = 0;
  std::size_t given_ = 0;  // up to this row
  std::chrono::steady_clock::time_point quiet_at_;
  std::chrono::steady_clock::time_point made_at_ = std::chrono::steady_clock::now();
};

}  // namespace datafs

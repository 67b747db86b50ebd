// What can be said of a job's folder without joining its ranks.
#pragma once

#include "datafs/io/journal/outcome.hpp"

namespace datafs::detail {

/// The hidden directory in a table with a row for each rank, which has the columns that go with its placed series. As
/// metadata, it marks those series and columns, which have one row for each step.
inline constexpr std::string_view whole_key = "datafs.whole";

bool is_job_folder(const std::filesystem::path& path);
/// Whether the path is a job's folder, or leads into the run that this is read as.
inline bool is_in_job(const SplitPath& path) { return path.is_folder && is_job_folder(path.on_disk); }
/// Of all stretches.
std::vector<std::filesystem::path> rank_files_of(const std::filesystem::path& folder);
RunStatus job_status(const std::filesystem::path& folder);
/// What a copy of it keeps of that.
Outcome job_outcome(const std::filesystem::path& folder);

[[noreturn]] void fail_rank_file_is_missing(const std::string& name, int ranks);
/// Throws if the paths lead into several files of one job, which would pass for independent runs.
void refuse_ranks_as_runs(const Files& files, const std::vector<std::string>& paths);
/// Throws if one of these columns of the table at `path` is a placed series that it leaves out.
void refuse_whole_columns(const Pinned& table, const std::string& path, const std::vector<std::string>& names);

}  // namespace datafs::detail

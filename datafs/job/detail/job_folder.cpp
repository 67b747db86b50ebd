#include "datafs/job/detail/job_folder.hpp"

#include <set>

#include "datafs/base/text.hpp"
#include "datafs/io/format.hpp"

namespace datafs::detail {
namespace {

const fs::path& made_if_need_be(const fs::path& folder) {
  std::error_code error;
  if (find_format(folder.string()) != nullptr || (fs::exists(folder, error) && !fs::is_directory(folder, error)))
    fail(std::errc::not_a_directory, "a job is a folder with a file for each rank, and this is the name of a file");
  fs::create_directories(folder, error);
  if (error) fail(static_cast<std::errc>(error.value()), "its folder cannot be made: {}", error.message());
  return folder;
}

}  // namespace

// The manifest comes before the first file, so files without one have lost it, and are no leftovers.
JobFolder::JobFolder(const fs::path& folder, IfExists if_exists)
    : folder_(made_if_need_be(folder)), lock_(folder / manifest_name, Writer::job) {
  const std::optional<Manifest> found = if_exists == IfExists::replace ? std::nullopt : read_manifest(folder);
  if (!found && if_exists != IfExists::replace && !rank_files().empty())
    fail(std::errc::file_exists, "it has the files of a job, but not its {}", manifest_name);
  if (found && !found->empty() && if_exists == IfExists::fail)
    fail(std::errc::file_exists,
         "it exists; set the option if_exists to IfExists::from_checkpoint or IfExists::replace");
  if (found) manifest_ = *found;
  if (!found) commit({});
}

std::vector<fs::path> JobFolder::rank_files() const {
  std::vector<fs::path> files;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder_)) {
    if (is_rank_file_name(entry.path().filename().string())) files.push_back(entry.path());
  }
  return files;
}

void JobFolder::set_aside() {
  fs::path aside;
  for (int number = 1; aside.empty() || !fs::create_directory(aside); ++number)
    aside = folder_ / fmt::format("aside-{}", number);
  write_manifest(aside, std::exchange(manifest_, {}));
  write_manifest(folder_, manifest_);
  for (const fs::path& file : rank_files()) disk().rename(file, aside / file.filename());
  disk().sync_folder(aside);
  print_warning(fmt::format("'{}' has no checkpoint, so it starts afresh, and what it held is now in '{}'",
                            folder_.string(), aside.string()));
}

void JobFolder::commit(Manifest manifest) {
  if (manifest.empty() || manifest != manifest_) write_manifest(folder_, manifest);
  manifest_ = std::move(manifest);
  std::set<std::string> listed;
  for (const JobStretch& stretch : manifest_) {
    for (int rank = 0; rank < stretch.ranks; ++rank) listed.insert(stretch.file_of(rank));
  }
  for (const fs::path& file : rank_files()) {
    if (listed.contains(file.filename())) continue;
    std::error_code ignored;  // what is not listed does not count
    fs::remove(file, ignored);
    fs::remove(hidden_beside(file, "lock"), ignored);
  }
}

}  // namespace datafs::detail

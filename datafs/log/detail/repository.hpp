// What git says of the code that is running.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace datafs::detail {

/// What git has not told in time is empty.
struct RepositoryState {
  std::optional<std::string> commit;
  /// Whether a tracked file differs from the commit, or the script is not in it.
  std::optional<bool> is_dirty;
};

/// Of the repository that has `script`, or this program if that is empty; failing that, the working directory's.
/// It writes nothing there, fetches nothing, and runs no program that the repository names.
RepositoryState state_of_repository(const std::filesystem::path& script);

}  // namespace datafs::detail

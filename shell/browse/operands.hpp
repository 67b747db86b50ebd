// The command line that a view stands for.
#pragma once

#include <functional>

#include "datafs/query/labels.hpp"
#include "shell/command.hpp"

namespace datafs::shell {

/// A glob that matches only this path.
std::string escaped_glob(std::string_view path);
/// A glob that matches these in turn.
std::string any_of_globs(const std::vector<std::string>& globs);
/// The same of paths, with what they share outside the braces.
std::string glob_of_paths(const std::vector<std::string>& paths);

/// The runs that have equal keys, in the order of their first runs.
std::vector<std::vector<std::string>> partitioned(const std::vector<std::string>& runs,
                                                  const std::function<std::string(std::string_view)>& key);

/// Where the part of a run's name begins and ends that tells it from its like: its last number after the first `shared`
/// characters, or else an archive's stem.
std::pair<std::size_t, std::size_t> own_part(std::string_view run, std::size_t shared = 0);

/// One glob for each set of paths that are runs of the same thing: the same place within files or folders whose names
/// differ only in their last number, or within a folder's archives that have no numbers.
std::vector<std::string> alike_runs(const Files& files, const std::vector<std::string>& paths);

/// As it is typed in a shell, with those of the call's options that the command has.
std::string command_line(const std::string& command, const Call& call);

}  // namespace datafs::shell

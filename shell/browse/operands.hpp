// The command line that a view stands for.
#pragma once

#include "shell/command.hpp"

namespace datafs::shell {

/// A glob that matches only this path.
std::string escaped_glob(std::string_view path);
/// A glob that matches these in turn.
std::string any_of_globs(const std::vector<std::string>& globs);

/// One glob for each set of paths that are runs of the same thing: the same place within files or folders whose names
/// differ only in their last number, or within a folder's archives that have no numbers.
std::vector<std::string> alike_runs(const Files& files, const std::vector<std::string>& paths);

/// As it is typed in a shell, with those of the call's options that the command has.
std::string command_line(const std::string& command, const Call& call);

}  // namespace datafs::shell

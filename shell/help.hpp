// What the table of commands tells people, besides each command's `--help`.
#pragma once

#include "shell/command.hpp"

namespace datafs::shell {

std::string overview();
/// In roff.
std::string manual_page();
/// What the last of `words` could be. A choice that ends in `/` is not complete yet.
std::vector<std::string> completions(const std::vector<std::string>& words, Place& place,
                                     const std::vector<std::string>& more_commands = {});

}  // namespace datafs::shell

// Alternatives in a glob, as in `runs/{fast,slow}/*.zip`.
#pragma once

#include <string>
#include <vector>

namespace datafs::detail {

/// A pattern for each choice, in their order. Braces without a comma, and those within `[…]`, are ordinary characters.
std::vector<std::string> expand_braces(const std::string& pattern);

}  // namespace datafs::detail

#include "datafs/io/archive/braces.hpp"

#include <algorithm>

#include "datafs/base/error.hpp"

namespace datafs::detail {
namespace {

// The places of the opening brace, the commas and the closing brace of the first outermost choice. None if there is
// none.
std::vector<std::size_t> first_choice(const std::string& pattern) {
  std::vector<std::vector<std::size_t>> open;
  std::vector<std::size_t> first;
  for (std::size_t at = 0; at < pattern.size(); ++at) {
    if (const std::size_t end = pattern[at] == '[' ? pattern.find(']', at + 2) : std::string::npos;
        end != std::string::npos) {
      at = end;
    } else if (pattern[at] == '{') {
      open.push_back({at});
    } else if (!open.empty() && (pattern[at] == ',' || pattern[at] == '}')) {
      open.back().push_back(at);
      if (pattern[at] == ',') continue;
      if (open.back().size() > 2 && (first.empty() || open.back().front() < first.front())) first = open.back();
      open.pop_back();
    }
  }
  return first;
}

}  // namespace

std::vector<std::string> expand_braces(const std::string& pattern) {
  constexpr std::size_t most_patterns = 100000;
  std::vector<std::string> done;
  for (std::vector<std::string> waiting = {pattern}; !waiting.empty();) {
    const std::string next = std::move(waiting.back());
    waiting.pop_back();
    const std::vector<std::size_t> marks = first_choice(next);
    if (marks.empty()) done.push_back(next);
    for (std::size_t i = marks.size(); i > 1; --i) {
      const std::string choice = next.substr(marks[i - 2] + 1, marks[i - 1] - marks[i - 2] - 1);
      waiting.push_back(next.substr(0, marks.front()) + choice + next.substr(marks.back() + 1));
    }
    if (done.size() > most_patterns) fail(Errc::too_large, "its braces make more than {} patterns", most_patterns);
  }
  return done;
}

}  // namespace datafs::detail

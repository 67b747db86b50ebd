#include "shell/pictures.hpp"

#include <algorithm>
#include <set>

namespace datafs::shell {
namespace {

// For the legend, without escapes too, if they still differ then.
std::vector<std::string> without_long_choices(const std::vector<std::string>& operands) {
  constexpr std::size_t longest = 16;
  std::vector<std::string> names = operands;
  for (std::string& name : names) {
    const std::size_t open = name.find('{');
    const std::size_t close = name.rfind('}');
    if (close != std::string::npos && open < close && close - open > longest)
      name.replace(open + 1, close - open - 1, "…");
    for (std::size_t at = 0; (at = name.find('[', at)) != std::string::npos; ++at) {
      if (at + 2 < name.size() && name[at + 2] == ']') name.replace(at, 3, 1, name[at + 1]);
    }
  }
  return std::set(names.begin(), names.end()).size() == names.size() ? names : operands;
}

}  // namespace

PlotRequest::PlotRequest(const Call& call, Query query, StatsQuery stats, std::vector<Condition> conditions)
    : query_(std::move(query)),
      stats_(std::move(stats)),
      options_(call.parsed().plot),
      conditions_(std::move(conditions)) {}

Plot PlotRequest::picture(Files& files, std::size_t resolution) const {
  PlotOptions options = options_;
  options.resolution = resolution;
  if (!options.mean || conditions_.size() < 2) return query_plot(files, query_, options, stats_);
  std::vector<std::string> operands;
  operands.reserve(conditions_.size());
  for (const Condition& condition : conditions_) operands.push_back(condition.operand);
  operands = without_long_choices(operands);
  Query query = query_;
  query.paths.clear();
  std::vector<std::string> names;
  for (std::size_t c = 0; c < conditions_.size(); ++c) {
    query.paths.insert(query.paths.end(), conditions_[c].paths.begin(), conditions_[c].paths.end());
    names.resize(query.paths.size(), operands[c]);
  }
  return query_plot(files, query, options, stats_, names);
}

}  // namespace datafs::shell

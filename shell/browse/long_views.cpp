#include "shell/browse/long_views.hpp"

#include <algorithm>

#include "datafs/io/text.hpp"
#include "shell/command.hpp"

namespace datafs::shell {
namespace {

OptionTexts options_in_pairs(const Meta& pairs) {
  const auto is_pair = [](const Meta& pair) {
    return pair.list().size() == 2 && std::ranges::all_of(pair.list(), &Meta::is<std::string>);
  };
  if (!pairs.is<Meta::List>() || !std::ranges::all_of(pairs.list(), is_pair))
    throw UsageError("a view is a list of names, each with its text");
  OptionTexts options;
  for (const Meta& pair : pairs.list())
    options[pair.list().front().as<std::string>()].push_back(pair.list().back().as<std::string>());
  return options;
}

}  // namespace

std::string LongViews::remember(const std::string& pairs) {
  constexpr std::size_t most_views = 32;
  OptionTexts options = options_in_pairs(parse_json(pairs));
  const std::lock_guard lock(mutex_);
  if (const auto known = std::ranges::find(views_, options, &View::options); known != views_.end()) {
    views_.splice(views_.begin(), views_, known);
  } else {
    views_.push_front({std::to_string(++count_), std::move(options)});
    if (views_.size() > most_views) views_.pop_back();
  }
  return views_.front().number;
}

OptionTexts LongViews::recall(const std::string& number) {
  const std::lock_guard lock(mutex_);
  const auto known = std::ranges::find(views_, number, &View::number);
  if (known == views_.end()) throw UsageError("this link has expired; reload the page");
  return known->options;
}

}  // namespace datafs::shell

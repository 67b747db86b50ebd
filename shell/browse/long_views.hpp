// The options of views that do not fit in a request's address, as when they name a thousand runs.
#pragma once

#include <list>
#include <mutex>

#include "datafs/query/options.hpp"

namespace datafs::shell {

/// The page sends such options first, and then asks, and links its downloads, by the number that it gets. The views
/// that were last sent are kept. Thread-safe.
class LongViews {
 public:
  static constexpr std::size_t most_bytes = std::size_t{4} << 20;

  /// `pairs` is JSON: a list of `[name, text]`. The same view gets the same number for as long as it is kept.
  std::string remember(const std::string& pairs);
  /// Throws if it is no longer kept.
  OptionTexts recall(const std::string& number);

 private:
  struct View {
    std::string number;
    OptionTexts options;
  };

  std::mutex mutex_;
  std::list<View> views_;  // the latest first
  std::size_t count_ = 0;
};

}  // namespace datafs::shell

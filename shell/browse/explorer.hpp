// What the page asks about the data, and the answers. Nothing here knows HTTP.
#pragma once

#include <mutex>

#include "shell/queries.hpp"

namespace datafs::shell {

/// Each question is a `Call` with the options of `cat`, `stats` or `plot`, and one `path` or more below the root.
/// Thread-safe.
class Explorer {
 public:
  /// Throws if there is nothing at `root`.
  Explorer(std::string root, const LoadOptions& options);

  /// Nothing if there is no such question.
  std::optional<Meta> answer(std::string_view question, const Call& call);

  struct Download {
    std::string name;
    InputFile content;
  };
  /// The view in the format that the option `form` names.
  Download download(const Call& call);

 private:
  /// The last thing that was made, and what from.
  template <class T>
  struct Kept {
    std::string key;
    T value;
  };

  std::vector<std::string> paths(const Call& call) const;
  std::string version(const Call& call);
  std::string key(const Call& call, const std::vector<std::string>& ignored);
  const Table& table(const Call& call);
  const Table& plotted_table(const Call& call);
  const Plot& picture(const Call& call);

  Meta list(const Call& call);
  Meta node(const Call& call);
  Meta peers(const Call& call);
  Meta rows(const Call& call);
  Meta plot(const Call& call);

  std::mutex mutex_;
  std::string root_;
  Files files_;
  Kept<Table> table_;
  Kept<Table> plotted_table_;
  Kept<Plot> picture_;
};

/// The values nearest to a place in a panel: for each curve, or of the cell there, a line of text.
std::vector<std::string> probe(const Panel& panel, double x, double y);

}  // namespace datafs::shell

// What the page asks about the data, and the answers. Nothing here knows HTTP.
#pragma once

#include <algorithm>
#include <mutex>
#include <set>

#include "shell/browse/runs_view.hpp"
#include "shell/pictures.hpp"

namespace datafs::shell {

/// Each question is a `Call` with the options of `cat`, `stats` or `plot`, and one `path` or more below the root, which
/// may be globs. Its option `view` may be `summary`, for `stats`, or `runs`, for a `RunsView`. Thread-safe.
class Explorer {
 public:
  /// `browse` is the command's own call. Throws if there is nothing at `root`.
  Explorer(std::string root, const Call& browse);

  /// Nothing if there is no such question.
  std::optional<Meta> answer(std::string_view question, const Call& call);

  struct Download {
    std::string name;
    InputFile content;
  };
  /// The view in the format that the option `form` names, or without one the file itself.
  Download download(const Call& call);
  /// A raster image, with its media type as the name.
  Download image(const Call& call);

 private:
  /// The last thing that was made, what from, and what was warned of meanwhile.
  template <class T>
  struct Kept {
    std::string key;
    T value;
    std::vector<std::string> warnings;
  };
  template <class T, class Make>
  const T& kept(Kept<T>& last, std::string key, Make make) {
    if (last.key != key) {
      std::ranges::move(take_warnings(), std::back_inserter(warnings_));
      const auto earlier = std::ssize(warnings_);
      T value = make();
      std::ranges::move(take_warnings(), std::back_inserter(warnings_));
      last = {std::move(key), std::move(value), {warnings_.begin() + earlier, warnings_.end()}};
      return last.value;
    }
    warnings_.insert(warnings_.end(), last.warnings.begin(), last.warnings.end());
    return last.value;
  }
  LoadOptions load_options(const Call& browse);
  void warn(const std::string& message);
  std::vector<std::string> take_warnings();
  std::unique_lock<std::mutex> begin_question();

  // Paths: explorer.cpp.
  std::vector<std::string> asked_paths(const Call& call) const;
  bool is_pattern(const std::string& path);
  std::string glob_of(const std::string& path);
  std::vector<std::string> matches_of(const std::string& glob);
  std::string first_path(const Call& call);
  std::string version(const Call& call);
  std::string present_version(const Call& call);
  std::string key(const Call& call, const std::vector<std::string>& ignored);

  // Nodes: nodes.cpp.
  Pinned open_to_show(const std::string& path);
  void describe_node(Meta& about, const Call& call, const std::string& path);
  Meta list(const Call& call);
  Meta node(const Call& call);
  Meta peers(const Call& call);

  // Logged values: subject.cpp.
  /// The levels that count the rows of the nodes that are asked for. All is empty if a node has none.
  struct Subject {
    std::vector<std::string> levels, keys, columns;
  };
  Subject find_subject(const Call& call);
  const Subject& subject(const Call& call);
  /// The same question, put to the level that the option `level` names, or to the one that the node is a column of.
  Call on_its_level(const Call& call);

  // Views: views.cpp.
  Call command_of(const Call& call);
  std::vector<Condition> conditions_of(const Call& call, const Call& command);
  std::vector<std::string> parameter_names(const Call& call) const;
  std::vector<std::string> as_paths_of_runs(const std::vector<std::string>& globs) const;
  Query query_of_view(const Call& command, const std::vector<Condition>& conditions);
  RunsView runs_view_of(const Call& call);
  Table offered_columns(const Call& call);
  const Table& table(const Call& call);
  Pinned node_to_download(const Call& call, const Format& format);
  PlotRequest request_of(const Call& call, const Call& command);
  const Table& head_of_plot(const Call& call, const Call& command, const PlotRequest& request);
  const Plot& picture(const Call& call);
  Meta rows(const Call& call);
  Meta runs(const Call& call);
  Meta plot(const Call& call);
  Meta probe_answer(const Call& call);

  // The groups of a folder's runs: ranking.cpp. Which of any paths are averaged: mean_of_runs.cpp.
  struct Ranked {
    Comparison comparison;
    std::string command;
    std::vector<std::string> notes;
  };
  Ranked ranked(const Call& call);
  Meta ranking(const Call& call);
  Meta labels(const Call& call);
  Call usual_means(const std::vector<Condition>& conditions, const Call& command);
  Call with_means_of_runs(const Call& call, Call command);

  std::mutex mutex_;
  std::string root_;
  OptionTexts reading_options_;
  std::string version_;                // of this question, once it is known
  std::vector<std::string> warnings_;  // of this question
  std::mutex warning_mutex_;           // guards the next two
  std::vector<std::string> unclaimed_warnings_;
  std::set<std::string> printed_warnings_;
  Files files_;
  std::string runs_reader_key_;
  std::optional<RunsReader> runs_reader_;
  std::vector<std::string> unfinished_runs_;
  RunGlobs run_globs_;
  Kept<Runs> runs_, runs_with_values_;
  Kept<Ranked> ranked_;
  Kept<Meta> labels_;
  Kept<Call> means_;
  Kept<Subject> subject_;
  Kept<Table> table_;
  Meta table_facts_;  // what the page is told of that besides its rows
  Kept<std::vector<Condition>> conditions_;
  Kept<Plot> picture_;
  Kept<Table> head_;
  Kept<Meta> picture_facts_;
};

/// Text of any bytes, as JSON can hold it.
inline std::string shown(std::string_view text) { return is_utf8(text) ? std::string(text) : printable(text); }

/// Whether a view of rows shows their statistics.
bool is_summary(const Call& call);
/// As the option `columns` takes them.
std::string list_of_names(std::vector<std::string> names);
/// Those that the view can show. A summary has none for its keys, or where its statistics do not apply.
std::vector<std::string> columns_to_choose(const Table& offered, const Call& command);
/// The same, but for the ones that the option `hide` names.
std::vector<std::string> columns_left(const Table& offered, const Call& command);

/// The values nearest to a place in a panel: for each curve, or of the cell there, a line of text.
std::vector<std::string> probe(const Panel& panel, double x, double y);

}  // namespace datafs::shell

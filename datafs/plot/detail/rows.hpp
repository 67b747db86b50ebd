// The rows of a plot, which come in batches and are never all held.
#pragma once

#include <map>

#include "datafs/plot/detail/roles.hpp"

namespace datafs::detail {

struct PlotRows {
  /// Is called in the order of the rows, and says whether to go on.
  using InOrder = std::function<bool()>;
  /// Is called for each batch, on any thread.
  using Reader = std::function<InOrder(const Table& batch)>;

  static constexpr std::size_t head_rows = 65536;
  /// How many rows of a table make a batch of a few MiB.
  static std::size_t rows_at_once(const Table& table);

  /// The first rows, with all the columns and their hints.
  Table head;
  /// Goes through the rows from the start, and says whether it got to the end. Each batch has at least these columns.
  std::function<bool(const Names& columns, const Reader& read)> scan;
  /// For a heat map, which picks its rows.
  std::function<Table()> whole;
};

PlotRows rows_of(const Table& table);
Plot plot_rows(const PlotRows& rows, const PlotOptions& options);

/// Empty if `name` is.
inline View<double> numbers_if_named(const Table& batch, const std::string& name) {
  return name.empty() ? View<double>() : batch.column<double>(name);
}

/// The rows of a batch that have the same keys.
struct Part {
  std::size_t row(std::size_t i) const { return rows.empty() ? i : rows[i]; }

  /// As text, so that a key is the same whatever type a file gives it.
  Names keys;
  std::size_t size = 0;
  /// Empty if they are all the rows.
  std::vector<std::size_t> rows;
};

/// In order of first appearance.
std::vector<Part> parts_of(const Table& batch, const Names& keys);

/// Numbers the values of some keys in order of first appearance.
class Numbering {
 public:
  std::size_t number(const Names& keys);
  std::size_t size() const { return all_.size(); }
  /// The values of one key, without what all have in common if they are paths.
  Names texts(std::size_t key, bool are_paths) const;

 private:
  std::map<Names, std::size_t> numbers_;
  std::vector<Names> all_;
};

/// The place of each row among the categories of `x`.
View<double> places_of(const Table& batch, const std::string& x, Numbering& categories);

struct PlotSeries {
  std::size_t number = 0;
  std::string label;
  std::size_t style = 0;
};

/// In the order of the legend. Runs of one path share their label and style if there are several paths.
std::vector<PlotSeries> named_series(const Numbering& found, const Table& head, const Roles& roles,
                                     const Names& legend);

}  // namespace datafs::detail

#pragma once

#include <list>
#include <mutex>

#include "datafs/live/forms.hpp"

namespace datafs::detail {

/// Whether a column has yet to get its last row, if it ever will.
bool last_row_is_incomplete(const Table& table);

/// The text of tables that grow. For each it keeps where every run of rows begins, so that its size costs only the
/// new rows and any part can be made again. The text itself is kept up to a bound.
class TextCache : public std::enable_shared_from_this<TextCache> {
 public:
  /// Completes `rendering` with the table of the node `node_id`. `pin` gives that node, and sets the rendering's time.
  void render(const std::function<Pinned()>& pin, std::uint64_t node_id, TextStyle style, bool live,
              Rendering& rendering);

 private:
  struct Index;
  class Text;
  struct Run {
    std::uint64_t index_id;
    RowRange rows;
    std::shared_ptr<const std::string> text;
  };

  std::shared_ptr<Index> index_for(std::uint64_t node_id, TextStyle style);
  std::shared_ptr<const std::string> find_run(std::uint64_t index_id, RowRange rows);
  void keep_run(Run run);

  std::mutex mutex_;
  std::list<std::shared_ptr<Index>> indexes_;  // both, the most recently used first
  std::list<Run> runs_;
  std::size_t run_bytes_ = 0;
};

}  // namespace datafs::detail

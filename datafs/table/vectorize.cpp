#include "datafs/table/vectorize.hpp"

#include "datafs/stats/detail/parallel.hpp"

namespace datafs::detail {

// Many more pieces than threads, since some indices may take longer than others.
void in_pieces(std::size_t count, const std::function<void(std::size_t, std::size_t)>& work) {
  const std::size_t size = count / (16 * max_threads()) + 1;
  parallel_for((count + size - 1) / size,
               [&](std::size_t piece) { work(piece * size, std::min(count, (piece + 1) * size)); });
}

void require_no_missing_rows(const Dir& dir, const Path& path) {
  if (dir.read(path).has_missing_rows())
    throw Error(Errc::wrong_type, "vectorize over", (dir.path() / path).string(),
                "it has missing rows, which would read as 0");
}

}  // namespace datafs::detail

// Zips that lie among runs and are none, such as a model's weights or a copy of the code.
#pragma once

#include <map>

#include "datafs/io/files.hpp"

namespace datafs::detail {

/// It opens only the first zip of each name, and only a few that turn out to be runs.
class ZipContents {
 public:
  enum class Content {
    files,   ///< Plain files alone.
    values,  ///< Values, but neither steps nor parameters.
    run,     ///< It may also be unfinished or damaged.
  };

  explicit ZipContents(const Files& files) : files_(files) {}
  Content of(const Path& zip);

 private:
  const Files& files_;
  std::map<std::string, Content> by_name_;
  std::size_t names_with_values_ = 0;
};

}  // namespace datafs::detail

#pragma once

#include <vector>

#include "datafs/io/disk/disk.hpp"
#include "datafs/store/bytes.hpp"

namespace datafs::detail {

/// The bytes of a file that is made as it is read. They never change, and any thread may read them.
class Content {
 public:
  virtual ~Content() = default;
  virtual std::uint64_t size() const = 0;
  /// Some of the `most` bytes from `offset`, which must be before the end; at least one. May point into `scratch`.
  virtual std::string_view piece(std::uint64_t offset, std::size_t most, std::string& scratch) const = 0;

  /// All of the `most` bytes from `offset`, up to the end. May point into `scratch`.
  std::string_view read(std::uint64_t offset, std::size_t most, std::string& scratch) const;
  void write_to(Sink& sink) const;
};

using ContentPtr = std::shared_ptr<const Content>;

/// The pieces, end to end.
ContentPtr content_of(std::vector<Bytes> pieces);

}  // namespace datafs::detail

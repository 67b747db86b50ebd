#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "datafs/base/cxx20.hpp"

namespace datafs {

/// Where a format writes. Of the built-in formats, only zip goes back to bytes that it has written.
class Sink {
 public:
  virtual ~Sink() = default;
  /// Replaces or adds bytes, leaving no hole.
  virtual void write_at(std::uint64_t offset, std::string_view bytes) = 0;
  /// Writes at `position`, and advances it.
  void write(std::string_view bytes) {
    write_at(position, bytes);
    position += bytes.size();
  }
  std::uint64_t position = 0;
};

/// Collects what is written in `text`.
class StringSink final : public Sink {
 public:
  void write_at(std::uint64_t offset, std::string_view bytes) override { text.replace(offset, bytes.size(), bytes); }
  std::string text;
};

}  // namespace datafs

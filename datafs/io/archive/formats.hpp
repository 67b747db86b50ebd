// The one table of formats.
#pragma once

#include "datafs/io/disk/input.hpp"
#include "datafs/io/text/write.hpp"

namespace datafs::detail {

struct Format {
  std::string_view extension;
  /// Makes a lazy node, without a name. Null if the format is only written.
  Pinned (*read)(const FilePtr&, const Import&) = nullptr;
  /// Writes a loaded node. Null if the format is only read, or is the text of a table.
  void (*write)(const Pinned&, const SaveOptions&, Sink&) = nullptr;
  /// How a node's table is written, if that is what the format is.
  std::optional<TextStyle> text;
  /// Files of this extension are often not tables, so a folder's stay plain files unless a path names them.
  bool only_by_name = false;

  bool is_written() const { return write != nullptr || text; }
};

std::span<const Format> formats();
/// By the extension of a file name, in any case. Null if it has no data extension.
const Format* find_format(std::string_view name);
/// What a listed file opens as, going by its name.
Kind kind_by_name(const DirEntry& entry);
/// `name` without its data extension.
std::string_view stem_of(std::string_view name);

/// Writes `node` in a format that `is_written`.
void write_as(const Format& format, Pinned node, const SaveOptions& options, Sink& sink);

}  // namespace datafs::detail

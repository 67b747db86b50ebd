// File formats: the table of them, and adding one. docs/files.md has an example.
#pragma once

#include "datafs/io/io.hpp"
#include "datafs/io/text.hpp"

namespace datafs {

namespace detail {
class File;
struct Import;
}  // namespace detail

/// A file that is being read: on disk, in an archive or in memory. Copies are cheap, and a `Source` may keep one.
class InputFile {
 public:
  /// A file in memory.
  InputFile(std::string name, std::string bytes, const LoadOptions& options = {});

  /// The path that messages show.
  std::string name() const;
  std::uint64_t size() const;
  /// All of it, for as long as this or a copy lives. Throws `Errc::damaged` if it has a checksum that is wrong.
  std::string_view bytes() const;
  /// Part of it. Throws `Errc::damaged` past the end.
  std::string read(std::uint64_t offset, std::size_t size) const;
  /// Where it is, if it is a file of its own on disk: for a library that takes only paths.
  std::optional<std::filesystem::path> disk_path() const;

  /// A part of it, as a file of that name.
  InputFile part(std::string name, std::uint64_t offset, std::uint64_t size) const;
  /// What `unpack` makes of it, as a file of that name. That is kept in `TMPDIR` if it is large. Throws
  /// `Errc::too_large` as soon as it passes the limits in docs/format.md.
  InputFile unpacked(std::string name, const std::function<void(Sink&)>& unpack) const;

  const LoadOptions& options() const;
  /// Tells the user of something that was dropped or assumed.
  void warn(const std::string& message) const;

  // For the library's own use.
  InputFile(std::shared_ptr<const detail::File> file, const detail::Import& import);
  const std::shared_ptr<const detail::File>& file() const;
  const detail::Import& import() const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

/// A file, and the folder that it is in, relative to the one that is being read.
struct FileInFolder {
  Path folder;
  InputFile file;
};

/// Its functions may be called from any thread.
struct Format {
  /// With its dot, such as ".xyz". It matches in any case.
  std::string extension;
  /// Makes a node, whose name is ignored. Empty if the format is only written. For a directory it is called only once
  /// that is listed, and what it throws then names the file.
  std::function<Pinned(const InputFile&)> read;
  /// Writes a node whose directories are loaded. Empty if the format is only read.
  std::function<void(const Pinned&, const SaveOptions&, Sink&)> write;
  /// Given the first kilobyte of a file whose extension is unknown, says whether it is of this format.
  std::function<bool(std::string_view start)> recognises;
  /// What `read` makes: `Kind::directory`, as for a table, or `Kind::value`.
  Kind gives = Kind::directory;
  /// Whether a file is read only when a path names it. In a listing or a copy of its folder it then stays a plain file.
  bool only_by_name = true;
  /// In place of `write`: the format is the node's table in this style.
  std::optional<TextStyle> text;
  /// For a program that spreads a run over several files: says by its name whether a file is one, and makes a directory
  /// of all those in and below a folder. That is then the folder's table, unless it has other data.
  std::function<bool(std::string_view name)> belongs_together;
  std::function<Pinned(const std::vector<FileInFolder>&)> read_together;

  bool is_written() const { return write || text; }
};

/// Makes a format known to `load`, `save`, `Files` and the mount, for the rest of the process. It takes the place of an
/// earlier one of its extension. Throws `Errc::bad_name` for an extension that is built in, or that has no dot.
void register_format(Format format);
/// The built-in formats, and then the others. They are never destroyed.
const std::vector<const Format*>& formats();
/// By the extension of a file name. Null if it has no data extension.
const Format* find_format(std::string_view name);
/// `name` without its data extension.
std::string_view stem_of(std::string_view name);
/// What a listed file opens as, going by its name.
Kind kind_by_name(const DirEntry& entry);

/// A lazy node, without a name. Throws `Errc::unsupported` if the format is not read.
Pinned read_as(const Format& format, const InputFile& file);
/// The same by the file's extension, or else by its content.
Pinned read_any(const InputFile& file);
/// The files of an archive as a lazy directory, in the way of a zip's.
Pinned read_archive(const InputFile& archive, const std::vector<std::pair<std::string, InputFile>>& members);
/// Throws `Errc::unsupported` if the format is not written.
void write_as(const Format& format, Pinned node, const SaveOptions& options, Sink& sink);
/// The same into a nameless file in `TMPDIR`, since it may be as large as the store.
InputFile write_to_scratch(const Format& format, Pinned node);

/// A directory of these nodes. A name that is illegal or taken is changed, and tables still show the original.
Pinned directory_of(std::vector<Pinned> children);
/// The same for values whose names are paths, such as `train/loss`. Those of one directory are brought together.
Pinned tree_of(std::vector<Pinned> values);

/// `fail(Errc::malformed, "line {}: …", n)` throws an `Error` that has only a reason, and `fail_errno()` one for
/// `errno`.
using detail::fail;
using detail::fail_errno;
/// `doing("read", path, work)` runs `work`, and gives such an error its action and path.
using detail::doing;

}  // namespace datafs

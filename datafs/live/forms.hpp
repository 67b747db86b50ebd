// The files that a live node can be read as.
#pragma once

#include "datafs/io/disk/content.hpp"
#include "datafs/io/disk/input.hpp"
#include "datafs/io/format.hpp"
#include "datafs/store/detail/name.hpp"

namespace datafs::detail {

/// What a file name within a directory stands for.
struct Form {
  enum class Role {
    layout,   ///< A directory, a plain file, or a value's .npy.
    sidecar,  ///< The directory's `.datafs.json`.
    other,    ///< The node in `format`.
  };
  Role role = Role::layout;
  std::string node;  // a child's name, or empty for the directory itself
  Kind kind = Kind::none;
  const Format* format = nullptr;
  /// Of `NAME.head.tsv` or `NAME.tail100.csv`, how many rows, from which end.
  struct End {
    bool is_tail = false;
    std::size_t rows = 0;
    /// `NAME.last.txt` is the last row's cell, with a line for each run along its last dimension.
    bool is_matrix = false;
    /// `NAME.7.vti` is that row of a series of fields, and `NAME.last.vti` has none.
    std::optional<std::size_t> row;
  };
  std::optional<End> end;
};

/// A real name wins over a form. Nothing if the name stands for nothing.
std::optional<Form> find_form(const Dir& dir, std::string_view name);
/// The name under which a folder lists a node.
std::string listed_name(const DirEntry& node);
/// The names of a node's other forms.
std::vector<std::string> form_names(std::string_view node, Kind kind);

/// How much of a value there was at one instant. `id` and `rewritten` are as in `Pinned`.
struct ValueVersion {
  std::uint64_t id = 0;
  std::uint64_t rewritten = 0;
  std::size_t rows = 0;
};

/// A form of a node at one instant.
struct Rendering {
  /// Equal for two renderings of a form if their bytes are, and if not, as good as certainly different.
  std::uint64_t version = 0;
  /// Of what it was made from; 0 if the bytes may change though that does not.
  std::uint64_t state = 0;
  /// Stays the same while the bytes only grow. 0 for a form that is always replaced whole.
  std::uint64_t growth_id = 0;
  std::uint64_t node_id = 0;
  Time modified;
  std::uint64_t size = 0;
  /// The values whose rows it has, so that an edit can be made from it.
  std::vector<ValueVersion> values;
  /// Reads or makes the bytes, the same at every call.
  std::function<ContentPtr()> open;
};

/// Set while this thread answers a request. Long work asks it now and then whether its reader has been interrupted.
inline thread_local std::function<bool()> is_reader_interrupted;

class TextCache;

/// Renders forms, and remembers enough of text to add only its new rows. Thread-safe.
class Renderer {
 public:
  /// With `live`, text holds back an incomplete last row until its table has been quiet for a second.
  explicit Renderer(bool live);
  /// Gives `previous` back if nothing has changed since.
  std::shared_ptr<const Rendering> render(const Dir& dir, const Form& form,
                                          const std::shared_ptr<const Rendering>& previous) const;

 private:
  bool live_;
  std::shared_ptr<TextCache> texts_;
};

}  // namespace datafs::detail

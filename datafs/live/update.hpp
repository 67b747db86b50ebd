// What the bytes that someone writes to a form do to its node.
//
// Text that replaces a table keeps its columns' types, metadata and handles, and its hidden values and plain files.
// Columns that it leaves out are removed. A write that would round an integer is refused. Only the layout can be
// removed or renamed, so renaming `t.tsv` to `t.tsv.bak`, as `sed -i.bak` does, makes a plain file and leaves the
// table.
#pragma once

#include <mutex>
#include <set>
#include <unordered_map>

#include "datafs/io/json/sidecar.hpp"
#include "datafs/live/forms.hpp"
#include "datafs/live/versions.hpp"

namespace datafs::detail {

/// Up to the last line end that is not within quotes; with `only_first`, up to the first.
std::size_t whole_lines(std::string_view text, bool only_first = false);

/// The first finite float so large that its type lacks some of the integers around it.
std::optional<double> first_coarse_float(const Array& array);

/// How much of a text that is being written has been applied, so that what is added to it costs only its own size.
struct TextProgress {
  /// Whether the rest can be added as rows.
  bool has_rows() const { return rows != 0; }

  /// The length of the version that the text goes on from, if it does.
  std::optional<std::size_t> version() const { return has_rows() ? std::optional(rows) : std::nullopt; }

  /// Columns with higher ids were made by this text, so more of it may change their types.
  std::uint64_t newest_typed = ~std::uint64_t{0};
  std::size_t bytes = 0;
  std::size_t rows = 0;
  /// The text's first lines, which tell how to read the later ones.
  std::size_t sample_bytes = 0;
  std::size_t sample_rows = 0;
};

/// Each change is one commit, and one that throws has changed nothing. Only a table that also gains, loses or reorders
/// columns takes a second commit for that. Thread-safe.
class Updater {
 public:
  explicit Updater(std::function<void(const std::string&)> warn);

  /// As `find_form`, except that a name which a sidecar has announced as a plain file stands for nothing yet.
  std::optional<Form> find(const Dir& dir, std::string_view name) const;
  /// What a file of this name is or would be. Throws for a form that cannot be written.
  Form target(const Dir& dir, std::string_view name) const;

  /// Tells that a form has been read to its end, so that what is written later may be an edit of it.
  void note_read(const Rendering& rendering) const;
  /// The whole file.
  void write(const Dir& dir, const Form& form, const Bytes& bytes);
  /// The same for a text form, whose first `progress.bytes` are as they were at the last call.
  void write_text(const Dir& dir, const Form& form, std::string_view text, TextProgress& progress) const;
  /// Throws if no file that starts so could be written.
  void check_start(const Dir& dir, const Form& form, std::string_view start, const TextProgress& progress) const;
  /// Adds the whole lines that `text` starts with, and returns how many bytes they are.
  std::size_t append(const Dir& dir, const Form& form, std::string_view text);
  /// Renames a value or a plain file, or pours it into the form that has the new name.
  void move(const Dir& from, const Form& source, const Dir& to, const std::string& new_name);
  void warn(const std::string& message) const { import_.warn(message); }
  /// Tells of a child that was made by other means, so that a sidecar that came first can put it in its place.
  void arrived(const Dir& dir, const std::string& name);

 private:
  // A sidecar that lists nodes which have not been written since.
  struct Awaited {
    std::vector<std::string> order;
    std::unordered_map<std::string, std::pair<std::size_t, SidecarEntry>> entries;  // with the position
    std::size_t next_position = 0;
  };

  /// False unless a job holds the write.
  bool hold(const Dir& dir, const Form& form, std::string_view content) const;
  /// With history, and so that a job can give it to its other ranks later.
  static void change_node(const Dir& dir, const std::string& name, const std::function<void()>& change);
  void write_npy(const Dir& dir, const std::string& name, const Bytes& bytes) const;
  void write_sidecar(const Dir& dir, const Bytes& bytes);
  void write_value(const Dir& dir, const std::string& name, const Pinned& before, const Array& written,
                   std::optional<std::size_t> version = std::nullopt) const;
  void apply_entry(const Dir& dir, const SidecarEntry& entry) const;
  /// Whether the value has rows that came after a version that was read.
  bool has_grown(const Dir& dir, const std::string& name) const;
  /// Returns how many rows the text has.
  std::size_t write_table(const Dir& dir, const Form& form, const Bytes& bytes, bool apply,
                          const TextProgress& progress = {}) const;
  /// Makes `dir`, which was pinned as `before`, hold `fresh`. Nodes with ids above `newest` stay.
  void write_columns(const Dir& dir, const Pinned& before, Pinned fresh, std::uint64_t newest, std::size_t rows,
                     const TextProgress& progress) const;
  void add_rows(const Dir& dir, const Form& form, Pinned node, const Table& existing, const Table& parsed) const;
  bool add_new_lines(const Dir& dir, const Form& form, std::string_view text, TextProgress& progress) const;
  Table parse(const Pinned& node, const Form& form, const Bytes& bytes, bool headless,
              const TextProgress& progress = {}) const;

  Import import_;
  mutable SeenVersions seen_;
  mutable std::mutex mutex_;
  std::unordered_map<std::uint64_t, Awaited> awaited_;  // by the directory's id
  mutable std::set<std::uint64_t> untyped_;             // columns that only a header has made
};

}  // namespace datafs::detail

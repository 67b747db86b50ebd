// What a record says, and its bytes. docs/format.md has the details.
#pragma once

#include <array>

#include "datafs/store/builder.hpp"
#include "datafs/store/pinned.hpp"

namespace datafs::detail {

/// No piece in the journal crosses a multiple of this within its part.
inline constexpr std::size_t piece_limit = std::size_t{1} << 20;

/// Some of the bytes of a part of a value; see `Builder::part`.
struct SavedPiece {
  enum class Place : std::uint8_t {
    snapshot,   ///< The same bytes of the same part, as the snapshot has the value.
    journal,    ///< In the file, at `position`.
    continued,  ///< In the file, after the piece before, whose checksum goes on.
  };
  Place place = Place::snapshot;
  std::uint64_t size = 0;
  std::uint64_t position = 0;
  std::uint64_t sum = 0;  ///< CRC-64.
};

using Pieces = std::vector<SavedPiece>;

/// With each piece that is `continued` as one with the piece before it.
Pieces joined(const Pieces& pieces);

/// A part keeps its first `kept` bytes, and then has `pieces` and `rest`.
struct PartChange {
  std::uint64_t kept = 0;
  Pieces pieces;
  Bytes rest;
};

struct ValueChange {
  Outline outline;
  std::uint64_t last_marks = 0;
  /// Whether its earlier rows are the same as before.
  bool is_append = false;
  std::array<PartChange, Builder::parts> parts;
};

/// A directory's children: each one's number and name.
using NumberedChildren = std::vector<std::pair<std::uint64_t, std::string>>;

/// What an entry of a record is. Each takes the tree from one instant to another.
struct EntryLabel {
  /// If not 0, the tree after it is the checkpoint of this number, and any later checkpoint is gone.
  std::uint64_t checkpoint = 0;
  /// Whether it starts from the snapshot, and not from the entry before.
  bool is_from_snapshot = false;
  /// Whether a value in it is older than the others.
  bool lags = false;
};

/// Takes changes of nodes, which are named by their numbers. A node is made by its first change, other than `meta`.
class Changes {
 public:
  virtual ~Changes() = default;
  /// The directory keeps its first `kept` children, and then has these.
  virtual void children(std::uint64_t number, std::size_t kept, const NumberedChildren& children) = 0;
  virtual void value(std::uint64_t number, Kind kind, const ValueChange& change) = 0;
  /// `value` in short, for numbers that are only added to the `rest` of the elements.
  virtual void rows(std::uint64_t number, std::size_t count, std::string_view bytes) = 0;
  virtual void meta(std::uint64_t number, const Meta& meta) = 0;
};

class ChangeEncoder final : public Changes {
 public:
  void children(std::uint64_t number, std::size_t kept, const NumberedChildren& children) override;
  void value(std::uint64_t number, Kind kind, const ValueChange& change) override;
  void rows(std::uint64_t number, std::size_t count, std::string_view bytes) override;
  void meta(std::uint64_t number, const Meta& meta) override;

  bool empty() const { return bytes_.empty(); }
  /// Adds the changes to a record, as one entry.
  void add_entry_to(std::string& record, const EntryLabel& label) const;

 private:
  void begin(std::uint64_t number, std::uint8_t operation);

  std::string bytes_;
  std::uint64_t number_ = 0;
  std::pair<std::size_t, std::size_t> rows_;  // the count and the size of the last
};

/// Calls `use` with the label and the changes of each entry. These throw `Errc::damaged`.
void decode_entries(const Bytes& record, const std::function<void(const EntryLabel&, const Bytes&)>& use);
void decode_changes(const Bytes& changes, Changes& target);

}  // namespace datafs::detail

#include "datafs/io/journal/change.hpp"

#include "datafs/io/text.hpp"
#include "datafs/store/limits.hpp"

namespace datafs::detail {
namespace {

enum Operation : std::uint8_t {
  rows_as_before,
  counted_rows,
  appended_value,
  replaced_value,
  replaced_file,
  new_children,
  new_meta
};
constexpr int operation_bits = 3;
constexpr std::uint64_t from_snapshot_flag = 1, lags_flag = 2;

// LEB128.
void put_number(std::string& out, std::uint64_t number) {
  for (; number >= 0x80; number >>= 7) out += static_cast<char>(number | 0x80);
  out += static_cast<char>(number);
}

void put_text(std::string& out, std::string_view text) {
  put_number(out, text.size());
  out += text;
}

void put_piece(std::string& out, const SavedPiece& piece) {
  put_number(out, static_cast<std::uint64_t>(piece.place));
  put_number(out, piece.size);
  if (piece.place == SavedPiece::Place::snapshot) return;
  put_number(out, piece.position);
  out.append(reinterpret_cast<const char*>(&piece.sum), sizeof piece.sum);
}

class RecordCursor {
 public:
  explicit RecordCursor(const Bytes& bytes) : bytes_(bytes) {}

  bool is_at_end() const { return offset_ == bytes_.size(); }
  std::string_view take(std::uint64_t size) {
    if (size > bytes_.size() - offset_) fail(Errc::damaged, "a record of its journal ends early");
    return bytes_.view().substr(std::exchange(offset_, offset_ + size), size);
  }
  std::uint64_t number(std::uint64_t most = UINT64_MAX) {
    std::uint64_t number = 0;
    for (int shift = 0; shift < 64; shift += 7) {
      const auto byte = static_cast<std::uint8_t>(take(1).front());
      number |= std::uint64_t{byte & 0x7FU} << shift;
      if (byte < 0x80 && number <= most) return number;
      if (byte < 0x80) break;
    }
    fail(Errc::damaged, "a record of its journal has a number that cannot be");
  }
  std::string_view text() { return take(number()); }
  Bytes bytes() {
    const std::size_t size = text().size();
    return bytes_.slice(offset_ - size, size);
  }

 private:
  const Bytes& bytes_;
  std::size_t offset_ = 0;
};

SavedPiece take_piece(RecordCursor& in) {
  SavedPiece piece{static_cast<SavedPiece::Place>(in.number(static_cast<std::uint64_t>(SavedPiece::Place::continued)))};
  piece.size = in.number(piece.place == SavedPiece::Place::snapshot ? PTRDIFF_MAX : piece_limit);
  if (piece.place == SavedPiece::Place::snapshot) return piece;
  piece.position = in.number(PTRDIFF_MAX);
  std::memcpy(&piece.sum, in.take(sizeof piece.sum).data(), sizeof piece.sum);
  return piece;
}

ValueChange take_value_change(RecordCursor& in, bool is_append) {
  ValueChange change{{static_cast<DType>(in.number(static_cast<std::uint64_t>(DType::string)))}, 0, is_append};
  change.outline.shape.resize(in.number(limits::rank));
  for (std::size_t& extent : change.outline.shape) extent = in.number();
  change.last_marks = in.number();
  for (PartChange& part : change.parts) {
    part.kept = in.number();
    for (std::uint64_t count = in.number(); count != 0; --count) part.pieces.push_back(take_piece(in));
    part.rest = in.bytes();
  }
  return change;
}

NumberedChildren take_numbered_children(RecordCursor& in) {
  NumberedChildren children;
  for (std::uint64_t count = in.number(); count != 0; --count) {
    const std::uint64_t number = in.number();
    children.emplace_back(number, in.text());
  }
  return children;
}

}  // namespace

Pieces joined(const Pieces& pieces) {
  Pieces fewer;
  for (const SavedPiece& piece : pieces) {
    if (piece.place != SavedPiece::Place::continued) {
      fewer.push_back(piece);
      continue;
    }
    fewer.back().size += piece.size;
    fewer.back().sum = piece.sum;
  }
  return fewer;
}

// A node is named by its distance from the one before, with the sign in the lowest bit. So the next column of a table
// takes one byte beside its rows.
void ChangeEncoder::begin(std::uint64_t number, std::uint8_t operation) {
  const std::uint64_t distance = number >= number_ ? 2 * (number - number_) : 2 * (number_ - number) - 1;
  put_number(bytes_, distance << operation_bits | operation);
  number_ = number;
}

void ChangeEncoder::children(std::uint64_t number, std::size_t kept, const NumberedChildren& children) {
  begin(number, new_children);
  put_number(bytes_, kept);
  put_number(bytes_, children.size());
  for (const auto& [child, name] : children) {
    put_number(bytes_, child);
    put_text(bytes_, name);
  }
}

void ChangeEncoder::value(std::uint64_t number, Kind kind, const ValueChange& change) {
  if (kind == Kind::file) {
    begin(number, replaced_file);
  } else {
    begin(number, change.is_append ? appended_value : replaced_value);
  }
  put_number(bytes_, static_cast<std::uint64_t>(change.outline.dtype));
  put_number(bytes_, change.outline.shape.size());
  for (const std::size_t extent : change.outline.shape) put_number(bytes_, extent);
  put_number(bytes_, change.last_marks);
  for (const PartChange& part : change.parts) {
    put_number(bytes_, part.kept);
    put_number(bytes_, part.pieces.size());
    for (const SavedPiece& piece : part.pieces) put_piece(bytes_, piece);
    put_text(bytes_, part.rest.view());
  }
}

void ChangeEncoder::rows(std::uint64_t number, std::size_t count, std::string_view bytes) {
  const bool is_as_before = std::exchange(rows_, {count, bytes.size()}) == std::pair(count, bytes.size());
  begin(number, is_as_before ? rows_as_before : counted_rows);
  if (!is_as_before) {
    put_number(bytes_, count);
    put_number(bytes_, bytes.size());
  }
  bytes_ += bytes;
}

void ChangeEncoder::meta(std::uint64_t number, const Meta& meta) {
  begin(number, new_meta);
  put_text(bytes_, to_json(meta));
}

void ChangeEncoder::add_entry_to(std::string& record, const EntryLabel& label) const {
  put_number(record, label.checkpoint);
  put_number(record, (label.is_from_snapshot ? from_snapshot_flag : 0) | (label.lags ? lags_flag : 0));
  put_text(record, bytes_);
}

void decode_entries(const Bytes& record, const std::function<void(const EntryLabel&, const Bytes&)>& use) {
  for (RecordCursor in(record); !in.is_at_end();) {
    const std::uint64_t checkpoint = in.number();
    const std::uint64_t flags = in.number(from_snapshot_flag | lags_flag);
    use({checkpoint, (flags & from_snapshot_flag) != 0, (flags & lags_flag) != 0}, in.bytes());
  }
}

void decode_changes(const Bytes& changes, Changes& target) {
  std::uint64_t number = 0;
  std::size_t rows = 0;
  std::size_t size = 0;
  for (RecordCursor in(changes); !in.is_at_end();) {
    const std::uint64_t head = in.number();
    const std::uint64_t distance = head >> operation_bits;
    number = distance % 2 == 0 ? number + distance / 2 : number - (distance + 1) / 2;
    switch (head % (1 << operation_bits)) {
      case counted_rows:
        rows = in.number();
        size = in.number();
        [[fallthrough]];
      case rows_as_before: target.rows(number, rows, in.take(size)); break;
      case appended_value: target.value(number, Kind::value, take_value_change(in, true)); break;
      case replaced_value: target.value(number, Kind::value, take_value_change(in, false)); break;
      case replaced_file: target.value(number, Kind::file, take_value_change(in, false)); break;
      case new_children: {
        const std::size_t kept = in.number();
        target.children(number, kept, take_numbered_children(in));
        break;
      }
      case new_meta: target.meta(number, parse_json(in.text())); break;
      default: fail(Errc::damaged, "a record of its journal has a change of no known kind");
    }
  }
}

}  // namespace datafs::detail

#include "datafs/io/journal/value_plan.hpp"

#include <algorithm>

namespace datafs::detail {
namespace {

// A piece dirties whole pages, and one that is replaced takes a new room. Fewer bytes wait in records, of which every
// reader and the writer hold a copy.
constexpr std::size_t least_appended_piece = 2 << 10, least_replaced_piece = 16 << 10;

// While the nodes are few, they can wait longer for their first room, and a short run's file stays small.
std::size_t least_piece_after(std::uint64_t placed, const PlanOptions& options) {
  constexpr std::size_t most_first_piece = 64 << 10, waiting_in_all = 2 << 20;
  if (placed != 0) return least_appended_piece;
  return std::clamp(waiting_in_all / options.nodes, least_appended_piece, most_first_piece);
}

// Rooms grow with their value, so that they are few and the file is not much longer than what it holds.
std::uint64_t room_ahead(std::uint64_t size, const PlanOptions& options) {
  constexpr std::uint64_t least = 8 << 10, values_that_double = 2048;
  const std::uint64_t eighths = std::clamp<std::uint64_t>(8 * options.values / values_that_double, 1, 64);
  if (!options.is_append) return std::max(least, size / 8);
  return std::max({least, least / 8 * eighths, size / 8 * eighths});
}

class PartPlanner {
 public:
  PartPlanner(Bytes bytes, std::size_t phase, Flush& flush) : bytes_(std::move(bytes)), phase_(phase), flush_(flush) {}

  std::size_t offset() const { return offset_; }
  std::size_t left() const { return bytes_.size() - offset_; }
  std::string_view next(std::size_t size) const { return bytes_.view().substr(offset_, size); }
  PartChange change() && { return std::move(change_); }

  /// From now on, the pieces that stay are listed too.
  void list_all() { keeps_ = false; }
  /// The part stays as it is up to `size`, where `last` ends.
  void keep_up_to(std::size_t size, const SavedPiece& last) {
    change_.kept = offset_ = size;
    last_ = last;
  }
  void keep(const SavedPiece& piece) {
    if (keeps_) return keep_up_to(offset_ + piece.size, piece);
    const bool joins =
        piece.place == SavedPiece::Place::snapshot && last_.place == piece.place && !change_.pieces.empty();
    if (joins) change_.pieces.back().size += piece.size;
    if (!joins) change_.pieces.push_back(piece);
    offset_ += piece.size;
    last_ = piece;
  }
  void replace(std::size_t size) { place(reserve(size), size); }

  /// What is left goes into the record, but for what `rest` has of it already.
  void finish_in_record(std::string_view rest) {
    const std::size_t same = keeps_ ? std::ranges::mismatch(rest, next(left())).in1 - rest.begin() : 0;
    change_.kept += same;
    change_.rest = bytes_.slice(offset_ + same, left() - same);
  }

  void finish_in_rooms(OpenRoom& open, std::uint64_t ahead) {
    if (open.offset != offset_) open = {};
    while (left() != 0) {
      if (open.size == 0) {
        open.size = left() + ahead;
        if (ahead != 0) open.size += page_size() - (phase_ + offset_ + open.size) % page_size();
        open.position = reserve(open.size);
      }
      const std::size_t size = std::min<std::size_t>(left(), open.size);
      place(open.position, size);
      open = {offset_, open.position + size, open.size - size};
    }
  }

 private:
  std::uint64_t reserve(std::size_t size) { return flush_.reserve(size, (phase_ + offset_) % page_size()); }

  void place(std::uint64_t position, std::size_t size) {
    keeps_ = false;
    flush_.place(position, bytes_.slice(offset_, size));
    for (const std::size_t end = offset_ + size; offset_ < end;) {
      const std::string_view some = next(std::min(end - offset_, piece_limit - offset_ % piece_limit));
      const bool goes_on = offset_ % piece_limit != 0 && last_.place != SavedPiece::Place::snapshot &&
                           last_.position + last_.size == position;
      last_ = goes_on ? SavedPiece{SavedPiece::Place::continued, some.size(), position, crc64_of(some, last_.sum)}
                      : SavedPiece{SavedPiece::Place::journal, some.size(), position, crc64_of(some)};
      change_.pieces.push_back(last_);
      position += some.size();
      offset_ += some.size();
    }
  }

  Bytes bytes_;
  std::size_t phase_;  // where in a page the part's first byte lies
  Flush& flush_;
  PartChange change_;
  SavedPiece last_;
  std::size_t offset_ = 0;
  bool keeps_ = true;
};

// Columns that all began at the same place in a page would share their cache sets.
std::size_t phase_for(const ValueOnDisk& before, std::size_t part, std::uint64_t number) {
  constexpr std::size_t spread = std::size_t{17} * 64;
  const Pieces none;
  const Pieces& pieces = before.rows ? before.rows->parts.at(part).pieces() : none;
  if (pieces.empty()) return number * spread % page_size();
  if (pieces.front().place != SavedPiece::Place::snapshot) return pieces.front().position % page_size();
  return before.source->ranges(part).value().front().position % page_size();
}

// Keeps the pieces that still hold the part's bytes, and replaces the others. Returns whether there were any such.
bool compare_pieces(PartPlanner& planner, const ValueOnDisk& before, std::size_t part, std::size_t known_same) {
  bool overwrites = false;
  const auto take = [&](const SavedPiece& piece, auto still_holds) {
    if (planner.offset() + piece.size <= known_same || still_holds(planner.next(piece.size)))
      return planner.keep(piece);
    planner.replace(piece.size);
    overwrites = true;
  };
  for (const SavedPiece& piece : joined(before.rows->parts.at(part).pieces())) {
    if (piece.place != SavedPiece::Place::snapshot) {
      if (piece.size > planner.left()) break;
      take(piece, [&](std::string_view now) { return crc64_of(now) == piece.sum; });
      continue;
    }
    for (const std::size_t end = planner.offset() + std::min<std::size_t>(piece.size, planner.left());
         planner.offset() < end;) {
      const std::size_t at = planner.offset();
      take(SavedPiece{.size = std::min(end - at, piece_limit - at % piece_limit)},
           [&](std::string_view now) { return before.source->read(part, at, at + now.size()).bytes().view() == now; });
    }
  }
  return overwrites;
}

// What the snapshot holds in another form can be neither mapped nor read in part, so it is written again.
bool can_build_on(const ValueOnDisk& before, std::size_t part) {
  if (!before.rows) return false;
  const SavedPart& saved = before.rows->parts.at(part);
  if (!before.is_stated && part != elements_part) return false;
  return saved.size_in_journal() == saved.size() || before.source->is_stored(part);
}

}  // namespace

std::optional<std::string_view> few_added_numbers(const SavedRows& before, const Array& now,
                                                  const PlanOptions& options) {
  const SavedPart& saved = before.parts[elements_part];
  const std::string_view bytes = now.bytes().view();
  const bool has_same_marks = now.gaps().last_word() == before.last_marks && now.gaps().end() <= before.outline.rows();
  if (before.outline.shape.empty() || now.dtype() == DType::string || !has_same_marks) return std::nullopt;
  if (bytes.size() <= saved.size() || bytes.size() - saved.placed() >= least_piece_after(saved.placed(), options))
    return std::nullopt;
  return bytes.substr(saved.size());
}

ValuePlan plan_value(const ValueOnDisk& before, const Array& now, const PlanOptions& options, Flush& flush) {
  const Builder body(now);
  ValuePlan plan{{{now.dtype(), now.shape()}, now.gaps().last_word(), options.is_append}, before.rooms};
  const SavedPart nothing;
  for (std::size_t part = 0; part < Builder::parts; ++part) {
    const Bytes bytes = body.part(part);
    const bool is_rewritten = !options.is_append && before.rows;
    const bool builds_on = can_build_on(before, part) && (options.is_append || bytes.size() >= least_replaced_piece);
    const SavedPart& saved = builds_on ? before.rows->parts.at(part) : nothing;
    const std::size_t least_piece = is_rewritten ? least_replaced_piece : least_piece_after(saved.placed(), options);
    const bool may_place = !options.is_append || bytes.size() - saved.placed() >= least_piece;
    PartPlanner planner(bytes, may_place ? phase_for(builds_on ? before : ValueOnDisk(), part, options.number) : 0,
                        flush);
    if (!before.is_stated) planner.list_all();
    if (builds_on && !options.is_append) {
      const std::size_t same = common_size(Backing::of(bytes), before.source->ranges(part).value());
      plan.overwrites = compare_pieces(planner, before, part, same) || plan.overwrites;
    } else if (saved.placed() != 0 && before.is_stated) {
      planner.keep_up_to(saved.placed(), saved.pieces().back());
    } else if (saved.placed() != 0) {
      planner.keep(saved.pieces().front());
    }
    if (planner.left() >= least_piece) {
      planner.finish_in_rooms(plan.rooms.at(part), plan.overwrites ? 0 : room_ahead(bytes.size(), options));
    } else {
      planner.finish_in_record(planner.offset() == saved.placed() ? saved.rest() : "");
    }
    plan.change.parts.at(part) = std::move(planner).change();
  }
  return plan;
}

}  // namespace datafs::detail

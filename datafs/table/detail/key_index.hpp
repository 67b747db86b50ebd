#pragma once

#include <tsl/robin_map.h>

#include <map>

#include "datafs/stats/detail/growing.hpp"
#include "datafs/store/array.hpp"

namespace datafs::detail {

/// Rows from `row` on that belong to the groups from `group` on, one row to each.
struct Stretch {
  std::uint32_t row = 0;
  std::uint32_t group = 0;
  std::uint32_t size = 0;
};

/// Numbers the distinct rows of some keys in order of first appearance, as batches come. Each key of a batch is a
/// scalar or has `rows` rows. Keys whose type differs between batches are widened as by `stack_keyed`.
/// Floats that differ only by rounding are one key, which is the first of them.
class KeyIndex {
 public:
  std::size_t size() const { return size_; }
  /// The group of each row.
  std::vector<std::uint32_t> groups_of(std::span<const Array> keys, std::size_t rows);
  /// The same, much quicker where the rows repeat earlier ones in their order, as the steps of runs do.
  std::vector<Stretch> stretches_of(std::span<const Array> keys, std::size_t rows);
  /// One key, with a row for each group.
  Array key(std::size_t position) const;

 private:
  // Values are held and compared as 64 bits: an integer, a double or the number of a text.
  struct Key {
    Array encoded(const Array& values);
    Array decoded() const;

    std::optional<DType> type;
    Growing<std::uint64_t> words;  // of each group
    Growing<double> floats;        // as they came, if the words are those of `without_rounding`
    std::vector<std::unique_ptr<const std::string>> texts;
    tsl::robin_map<std::string_view, std::uint64_t> numbers_of_texts;
    // Of the batch. The step is 0 for a scalar.
    Array batch;
    View<double> batch_floats;
    const std::uint64_t* batch_words = nullptr;
    std::size_t step = 0;
  };

  void take_batch(std::span<const Array> keys);
  Array widened(Key& key, const Array& values);
  void rehash();
  std::uint64_t hash_of(std::size_t row) const;
  void fetch_ahead(std::size_t row, std::size_t rows) const;
  std::uint32_t find_or_add(std::size_t row);
  std::uint32_t find_in_series(std::size_t row, std::size_t rows);
  std::strong_ordering compare(std::size_t row, std::size_t group) const;
  void add_groups(std::size_t row, std::size_t count);
  bool continues(std::size_t row, std::size_t group, std::size_t size) const;

  std::vector<Key> keys_;
  // While new keys only ever rise, as steps do, they need no hashing. For each set of scalar keys, this has the ranges
  // of its groups, whose other keys rise throughout. Once any do not, `slots_` is a hash table of all the groups.
  std::map<std::vector<std::uint64_t>, std::vector<RowRange>> series_;
  std::vector<std::uint32_t> slots_;
  std::size_t size_ = 0;
};

}  // namespace datafs::detail

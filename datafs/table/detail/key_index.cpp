#include "datafs/table/detail/key_index.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include "datafs/table/detail/columns.hpp"
#include "datafs/table/detail/rounded_keys.hpp"

namespace datafs::detail {
namespace {

constexpr std::uint32_t free_slot = std::numeric_limits<std::uint32_t>::max();
// As a double it is a NaN. The one integer that has these bits is refused as a key beside missing ones.
constexpr std::uint64_t missing_word = 0xFFF9E3779B97F4A7;

std::uint64_t add_to_hash(std::uint64_t hash, std::uint64_t word) {
  hash = (hash ^ word ^ word >> 32) * 0x9E3779B97F4A7C15;
  return hash ^ hash >> 29;
}

}  // namespace

Array KeyIndex::Key::encoded(const Array& values) {
  const bool is_whole = values.dtype() != DType::string && !is_float(values.dtype());
  const Array wide = is_whole && values.dtype() != DType::uint64 ? values.astype(DType::int64) : values;
  if (is_whole && !values.has_missing_rows()) return wide;
  if (is_float(values.dtype())) {
    // Runs mostly share their times.
    const View<double> before = std::exchange(batch_floats, View<double>(values.astype(DType::float64)));
    if (before == batch_floats && batch.rows() == values.rows()) return batch;
    std::vector<std::uint64_t> all(values.rows());
    for (std::size_t row = 0; row < all.size(); ++row) {
      const double x = batch_floats[row];
      if (row != 0 && x == batch_floats[row - 1]) {
        all[row] = all[row - 1];
      } else {
        all[row] = is_nan(x) ? missing_word : std::bit_cast<std::uint64_t>(without_rounding(x));
      }
    }
    return batch = Array(std::move(all));
  }
  std::vector<std::uint64_t> all(values.rows(), missing_word);
  for (std::size_t row = 0; row < all.size(); ++row) {
    if (values.gaps().has(row)) continue;
    if (is_whole) {
      all[row] = wide.numbers<std::uint64_t>()[row];
      if (all[row] == missing_word) fail(Errc::unsupported, "{} cannot be a key", element_text(values, row));
    } else if (const auto known = numbers_of_texts.find(values.text(row)); known != numbers_of_texts.end()) {
      all[row] = known->second;
    } else {
      all[row] = texts.size();
      numbers_of_texts.emplace(*texts.emplace_back(std::make_unique<const std::string>(values.text(row))), all[row]);
    }
  }
  return all;
}

Array KeyIndex::Key::decoded() const {
  const DType dtype = type.value_or(DType::float64);
  const std::span<const std::uint64_t> all(words.data(), words.size());
  if (is_float(dtype)) return Array::from_bytes(DType::float64, {all.size()}, floats.bytes()).astype(dtype);
  if (dtype == DType::int64 && std::ranges::count(all, missing_word) == 0)
    return Array::from_bytes(dtype, {all.size()}, words.bytes());
  Builder values(dtype);
  for (const std::uint64_t word : all) {
    if (word == missing_word) {
      values.append_missing(1);
    } else if (dtype == DType::string) {
      values.push_text(*texts[word]);
    } else if (dtype == DType::int64) {
      values.push(static_cast<std::int64_t>(word));
    } else {
      values.push_item(dtype == DType::uint64 ? Item(word) : Item(static_cast<std::int64_t>(word)));
    }
  }
  return values.pin();
}

Array KeyIndex::key(std::size_t position) const { return keys_.empty() ? Array() : keys_[position].decoded(); }

// Gives `values` in a type that holds both them and the key so far, which it converts if need be.
Array KeyIndex::widened(Key& key, const Array& values) {
  if (key.type.value_or(values.dtype()) == values.dtype() || size_ == 0) {
    key.type = values.dtype();
    return values;
  }
  const bool is_no_wider = !is_float(values.dtype()) && common_dtype(*key.type, values.dtype()) == key.type;
  if (is_no_wider || is_all_missing(values)) {
    if (auto same = part_as(values, *key.type, {})) return *same;
  }
  std::vector<Array> both = {key.decoded(), values};
  if (common_dtype(*key.type, values.dtype()) == DType::float64) both.emplace_back();  // so that floats are unified
  unify_float_keys(both);
  const Array all = concatenate(both);
  if (std::exchange(key.type, all.dtype()) != all.dtype()) {
    key.words = {};
    key.floats = {};
    std::ranges::copy(key.encoded(all.slice(0, size_)).numbers<std::uint64_t>(), key.words.add(size_));
    if (is_float(all.dtype())) std::ranges::copy(key.batch_floats, key.floats.add(size_));
    rehash();
  }
  return all.slice(size_, all.rows());
}

void KeyIndex::take_batch(std::span<const Array> keys) {
  keys_.resize(keys.size());
  for (std::size_t k = 0; k < keys.size(); ++k) {
    Key& key = keys_[k];
    key.batch = key.encoded(widened(key, keys[k].reshaped({keys[k].rows()})));
    key.batch_words = key.batch.numbers<std::uint64_t>().data();
    const std::size_t step = keys[k].is_scalar() ? 0 : 1;
    if (std::exchange(key.step, step) != step && !series_.empty()) rehash();
  }
}

void KeyIndex::rehash() {
  const std::size_t slots = std::max<std::size_t>(4 * std::bit_floor(size_ + 1), 16);
  series_.clear();
  slots_.assign(slots, free_slot);
  const auto hash_of_group = [&](std::size_t group) {
    std::uint64_t hash = 0;
    for (const Key& key : keys_) hash = add_to_hash(hash, key.words[group]);
    return hash;
  };
  for (std::uint32_t group = 0; group < size_; ++group) {
    if (constexpr std::size_t ahead = 16; group + ahead < size_)
      __builtin_prefetch(&slots_[hash_of_group(group + ahead) & (slots - 1)]);
    std::uint64_t hash = hash_of_group(group);
    while (slots_[hash & (slots - 1)] != free_slot) ++hash;
    slots_[hash & (slots - 1)] = group;
  }
}

std::uint64_t KeyIndex::hash_of(std::size_t row) const {
  std::uint64_t hash = 0;
  for (const Key& key : keys_) hash = add_to_hash(hash, key.batch_words[row * key.step]);
  return hash;
}

// Of many groups, each row would wait for memory twice: for its slot, and for the words of the group in that.
void KeyIndex::fetch_ahead(std::size_t row, std::size_t rows) const {
  constexpr std::size_t cached_slots = std::size_t{1} << 16, ahead = 12;
  if (slots_.size() <= cached_slots || row + 2 * ahead >= rows) return;
  __builtin_prefetch(&slots_[hash_of(row + 2 * ahead) & (slots_.size() - 1)]);
  const std::uint32_t group = slots_[hash_of(row + ahead) & (slots_.size() - 1)];
  for (const Key& key : keys_) __builtin_prefetch(&key.words[group != free_slot ? group : 0]);
}

std::uint32_t KeyIndex::find_or_add(std::size_t row) {
  if (2 * size_ >= slots_.size()) rehash();
  for (std::uint64_t hash = hash_of(row);; ++hash) {
    std::uint32_t& group = slots_[hash & (slots_.size() - 1)];
    if (group != free_slot) {
      const auto agrees = [&](const Key& key) { return key.words[group] == key.batch_words[row * key.step]; };
      if (std::ranges::all_of(keys_, agrees)) return group;
      continue;
    }
    group = static_cast<std::uint32_t>(size_);
    add_groups(row, 1);
    return group;
  }
}

void KeyIndex::add_groups(std::size_t row, std::size_t count) {
  if (size_ + count > free_slot) fail(Errc::too_large, "there are more than {} groups", free_slot);
  for (Key& key : keys_) {
    std::uint64_t* added = key.words.add(count);
    for (std::size_t i = 0; i < count; ++i) added[i] = key.batch_words[(row + i) * key.step];
    if (!is_float(key.type.value_or(DType::int64))) continue;
    double* shown = key.floats.add(count);
    for (std::size_t i = 0; i < count; ++i) shown[i] = key.batch_floats[(row + i) * key.step] + 0.0;
  }
  size_ += count;
}

std::strong_ordering KeyIndex::compare(std::size_t row, std::size_t group) const {
  for (const Key& key : keys_) {
    if (const auto order = key.batch_words[row * key.step] <=> key.words[group]; std::is_neq(order)) return order;
  }
  return std::strong_ordering::equal;
}

// A row beyond the end of its series is added with all the rising ones after it.
std::uint32_t KeyIndex::find_in_series(std::size_t row, std::size_t rows) {
  std::vector<std::uint64_t> scalars;
  for (const Key& key : keys_) scalars.push_back(key.step == 0 ? *key.batch_words : 0);
  std::vector<RowRange>& series = series_[scalars];
  const auto range =
      std::ranges::partition_point(series, [&](RowRange it) { return std::is_gt(compare(row, it.end - 1)); });
  if (range != series.end()) {
    std::size_t low = range->begin;
    for (std::size_t high = range->end - 1; low < high;) {
      const std::size_t middle = std::midpoint(low, high);
      std::tie(low, high) = std::is_gt(compare(row, middle)) ? std::pair(middle + 1, high) : std::pair(low, middle);
    }
    return std::is_eq(compare(row, low)) ? static_cast<std::uint32_t>(low) : find_or_add(row);
  }
  const auto rises_at = [&](std::size_t at) {
    const auto key = std::ranges::find_if(
        keys_, [&](const Key& it) { return it.step != 0 && it.batch_words[at] != it.batch_words[at - 1]; });
    return key != keys_.end() && key->batch_words[at] > key->batch_words[at - 1];
  };
  std::size_t end = row + 1;
  while (end < rows && rises_at(end)) ++end;
  series.push_back({size_, size_ + end - row});
  add_groups(row, end - row);
  return static_cast<std::uint32_t>(series.back().begin);
}

// Whether so many rows belong to as many groups in turn.
bool KeyIndex::continues(std::size_t row, std::size_t group, std::size_t size) const {
  return std::ranges::all_of(keys_, [&](const Key& key) {
    const std::uint64_t* known = &key.words[group];
    if (key.step != 0) return std::equal(known, known + size, key.batch_words + row);
    return *known == *key.batch_words && std::equal(known + 1, known + size, known);
  });
}

std::vector<std::uint32_t> KeyIndex::groups_of(std::span<const Array> keys, std::size_t rows) {
  take_batch(keys);
  std::vector<std::uint32_t> groups(rows);
  for (std::size_t row = 0; row < rows; ++row) {
    const auto stays = [&](const Key& key) {
      return key.step == 0 || key.batch_words[row] == key.batch_words[row - 1];
    };
    fetch_ahead(row, rows);
    groups[row] = row != 0 && std::ranges::all_of(keys_, stays) ? groups[row - 1] : find_or_add(row);
  }
  return groups;
}

std::vector<Stretch> KeyIndex::stretches_of(std::span<const Array> keys, std::size_t rows) {
  take_batch(keys);
  std::vector<Stretch> stretches;
  for (std::uint32_t row = 0; row < rows;) {
    constexpr std::size_t most_searches = 64;  // beyond which hashing is quicker
    const bool is_in_order = slots_.empty() && stretches.size() < most_searches + row / most_searches;
    if (!is_in_order) fetch_ahead(row, rows);
    const std::uint32_t group = is_in_order ? find_in_series(row, rows) : find_or_add(row);
    const std::size_t most = std::min(rows - row, size_ - group);
    std::uint32_t size = 1;
    // It tries ever longer pieces, and after a miss ever shorter ones.
    for (std::size_t piece = 1; piece != 0 && size < most;) {
      piece = std::min(piece, most - size);
      const bool goes_on = continues(row + size, group + size, piece);
      size += goes_on ? static_cast<std::uint32_t>(piece) : 0;
      piece = goes_on ? 4 * piece : piece / 8;
    }
    if (!stretches.empty() && stretches.back().group + stretches.back().size == group) {
      stretches.back().size += size;
    } else {
      stretches.push_back({row, group, size});
    }
    row += size;
  }
  return stretches;
}

}  // namespace datafs::detail

// `Dir`: reading and writing values.
#include <algorithm>
#include <unordered_map>

#include "datafs/base/hash.hpp"
#include "datafs/store/detail/transaction.hpp"
#include "datafs/store/detail/trees.hpp"
#include "datafs/store/dir.hpp"
#include "datafs/store/failures.hpp"

namespace datafs {

using namespace detail;

namespace {

// The loaded value at a place where something is.
ValueNode& value_at(Transaction& txn, const Transaction::Place& place) { return txn.value(*place.parent, place.name); }

ValueNode& value_to_replace(Transaction& txn, const Transaction::Place& place) {
  ValueNode& value = *as_value(place.node);
  return value.is_in_replica() ? value : value_at(txn, place);
}

Transaction::Place locate_value(Transaction& txn, DirNode& from, const Path& path) {
  const auto place = txn.locate(from, path.string(), true);
  if (as_dir(place.node) != nullptr) fail(std::errc::is_a_directory, "it is a directory, not a value");
  return place;
}

DType dtype_in(ValueNode& value) {
  const std::lock_guard lock(value.body.lock);
  return value.body.dtype();
}

// Null unless plain names lead to a value through loaded directories.
ValueNode* loaded_value(Node* node, std::string_view path) {
  for (auto name = take_name(path); !name.empty(); name = take_name(path)) {
    const DirNode* dir = as_dir(node);
    if (dir == nullptr) return nullptr;
    node = dir->find(name);
  }
  return as_value(node);
}

// The values that are columns of the table `dir`.
void find_columns(const DirNode& dir, std::vector<ValueNode*>& columns) {
  for (Node* child = dir.first(); child != nullptr; child = child->next) {
    if (child->kind == Kind::file || (child->meta && is_hidden(*child->meta))) continue;
    if (child->kind == Kind::value) {
      columns.push_back(as_value(child));
    } else {
      find_columns(*as_dir(child), columns);
    }
  }
}

Array as_appended(const Array& array, DType dtype) {
  return needs_marking(array, dtype) ? with_failures_marked(array) : array;
}

// A scalar is marked as a row is. An array keeps its bits.
Builder body_to_set(const Array& array, DType dtype) {
  if (array.is_scalar() && needs_marking(array, dtype)) return Builder(with_failures_marked(array).astype(dtype));
  return dtype == array.dtype() ? Builder(array) : Builder(array.astype(dtype));
}

void commit_rows(Transaction& txn, DirNode& from, const Row& input, Rows how) {
  DirNode& dir = txn.dir(from, "");
  txn.load_below(dir, Pinned::all_levels);
  std::unordered_map<ValueNode*, Array> given;
  std::vector<ValueNode*> columns;
  std::optional<std::size_t> count;
  for (const auto& entry : input) {
    const Array& array = entry.second;
    const auto place = locate_value(txn, dir, entry.first);
    ValueNode& value = place.node != nullptr
                           ? value_at(txn, place)
                           : txn.series(*place.parent, place.name, array.dtype(), cell_for(array, how));
    std::unique_lock lock(value.body.lock);
    const Array existing = value.body.outline();
    lock.unlock();
    Array rows = doing(
        "append to", [&] { return path_of(value).string(); },
        [&] { return as_rows(as_appended(array, existing.dtype()), existing.cell(), how).astype(existing.dtype()); });
    if (count && *count != rows.rows()) {
      fail(Errc::wrong_shape, "'{}' is given {} rows, and the columns before it {}", entry.first, rows.rows(), *count);
    }
    count = rows.rows();
    if (!given.emplace(&value, std::move(rows)).second) fail(Errc::bad_name, "'{}' is given twice", entry.first);
    columns.push_back(&value);
  }
  if (!count) return;
  find_columns(dir, columns);
  ValueLocks::sort(columns);
  txn.load_all({columns.begin(), columns.end()});
  for (ValueNode* column : columns) txn.ready(*column);

  const ValueLocks locks(columns);
  std::size_t length = 0;
  for (ValueNode* column : columns) {
    if (!column->body.is_scalar() || given.contains(column)) length = std::max(length, column->body.rows());
  }
  const auto each_column = [&](auto step) {
    for (ValueNode* column : columns) {
      Builder& body = column->body;
      if (const auto found = given.find(column); found != given.end()) {
        (body.*step)(length - body.rows(), &found->second);
      } else if (!body.is_scalar()) {
        (body.*step)(length + *count - body.rows(), nullptr);
      }
    }
  };
  each_column(&Builder::prepare);
  each_column(&Builder::finish);
  for (ValueNode* column : columns) column->appended();
}

void wait_for_disk(const Dir& dir, std::string_view action, const Path& path) {
  const DirNode& node = Access::node(dir);
  doing(
      action, [&] { return Access::shown(dir, path); }, [&] { node.wait_for_disk(); });
}

// What is lent must be the value's own elements.
Array read_value(const Dir& dir, const Path& path, bool lends) {
  Array array;
  std::optional<Array> fetched;
  Access::run(dir, "read", path, [&](Transaction& txn, DirNode& from) {
    ValueNode* found = as_value(txn.find(from, path.string(), Transaction::Finding::to_read));
    ValueNode& value = found != nullptr ? *found : txn.value(from, path.string());
    if (!lends) {
      array = txn.read(value, fetched);
      return;
    }
    txn.ready(value);
    const std::lock_guard lock(value.body.lock);
    array = value.body.pin();
    value.is_lent = true;
  });
  return std::move(array).as_given(false);
}

}  // namespace

void Dir::set_array(const Path& path, const Array& array, Kind kind) const {
  // It copies the caller's elements now, and takes the old ones away, under no lock.
  Builder body = body_to_set(array, array.dtype());
  wait_for_disk(*this, "set", path);
  Access::run(*this, "set", path, [&](Transaction& txn, DirNode& from) {
    const auto place = locate_value(txn, from, path);
    if (place.node == nullptr) {
      ValueNode& value = *as_value(&txn.add(place, {.kind = kind, .array = Builder(DType::uint8).pin()}));
      value.swap_body(body);
      value.counted_bytes = 0;  // a new value adds to the memory as new rows do
      return value.appended();
    }
    if (place.node->kind != kind)
      fail(Errc::wrong_type, "it is a {}, not a {}", to_string(place.node->kind), to_string(kind));
    ValueNode& value = value_to_replace(txn, place);
    if (const DType dtype = dtype_in(value); dtype != body.dtype()) {
      const auto convert = [&body, &array, dtype] { body = body_to_set(array, dtype); };
      if (array.size() > 1024) Transaction::restart_after(convert);
      convert();
    }
    const std::lock_guard lock(value.body.lock);
    txn.replace_body(value, body);
    value.was_appended = false;
    value.rewrite_alone();
  });
}

void Dir::set_all(const Row& values) const {
  std::vector<Builder> bodies;
  bodies.reserve(values.size());
  for (const auto& entry : values) bodies.push_back(body_to_set(entry.second, entry.second.dtype()));
  wait_for_disk(*this, "set values in", {});
  Access::run(*this, "set values in", {}, [&](Transaction& txn, DirNode& from) {
    std::vector<ValueNode*> nodes;
    for (const auto& [path, array] : values) {
      const auto place = locate_value(txn, from, path);
      ValueNode& value = place.node != nullptr
                             ? value_to_replace(txn, place)
                             : *as_value(&txn.add(place, Pinned::value("", Builder(array.dtype()).pin())));
      if (value.kind != Kind::value) fail(Errc::wrong_type, "'{}' is a {}, not a value", path, to_string(value.kind));
      if (std::ranges::count(nodes, &value) != 0) fail(Errc::bad_name, "'{}' is given twice", path);
      Builder& body = bodies[nodes.size()];
      if (const DType dtype = dtype_in(value); dtype != body.dtype()) {
        Transaction::restart_after([&body, &path = path, &array = array, dtype] {
          body = doing("set", path.string(), [&] { return body_to_set(array, dtype); });
        });
      }
      nodes.push_back(&value);
    }
    std::vector<ValueNode*> sorted = nodes;
    ValueLocks::sort(sorted);
    const ValueLocks locks(sorted);
    for (std::size_t i = 0; i < nodes.size(); ++i) {
      txn.replace_body(*nodes[i], bodies[i]);
      nodes[i]->was_appended = false;
      nodes[i]->rewrite();
    }
  });
}

Array Dir::read(const Path& path) const { return read_value(*this, path, false); }
Array Dir::lend(const Path& path) const { return read_value(*this, path, true); }

// The common case of `append`, without a transaction. Whatever is unusual is left to `append_array`.
bool Dir::try_append(std::string_view path, DType dtype, Put put, const void* x) const {
  if (!node_) return false;
  Tree& tree = *tree_;
  DirNode* from = path.starts_with('/') ? tree.root.get() : node_.get();
  const std::uint64_t hash = hash_of(path, reinterpret_cast<std::uintptr_t>(from));
  const auto find = [&] { return tree.shortcuts->find(from, path, hash, [&] { return loaded_value(from, path); }); };
  const auto try_put = [&](Slot& slot) {
    const bool fits = slot.dtype() == dtype && slot.has_room();
    if (fits) put(slot, x);
    return fits;
  };
  if (const std::uint16_t owner = tree.mutex.owner(); BiasedSection::is_caller(owner)) [[likely]] {
    const BiasedSection section(owner);
    ValueNode* value = section.holds(tree.mutex) && tree.shortcuts ? find() : nullptr;
    if (value != nullptr && section.holds(value->body.lock) && try_put(value->body)) return true;
  }
  const std::lock_guard lock(tree.mutex);
  tree.mutex.favour_caller();
  // A program that removes or renames as often as it appends would gain nothing from making them anew each time.
  if (!tree.shortcuts && ++tree.appends_without_shortcuts % 256 == 0) tree.shortcuts = std::make_unique<Shortcuts>();
  ValueNode* value = tree.shortcuts ? find() : loaded_value(from, path);
  if (value == nullptr) return false;
  const std::lock_guard body_lock(value->body.lock);
  value->body.lock.favour_caller();
  return try_put(value->body);
}

void Dir::append_array(const Path& path, const Array& array) const {
  Handle existing;
  Access::run(*this, "append to", path, [&](Transaction& txn, DirNode& from) {
    const auto place = locate_value(txn, from, path);
    if (place.node != nullptr) {
      existing = txn.handle(value_at(txn, place));
    } else {
      const Array row = as_rows(as_appended(array, array.dtype()), array.shape(), Rows::one);
      txn.add(place, {.kind = Kind::value, .array = row, .is_series = true});
    }
  });
  if (existing.slot() != nullptr) existing.append(array, Rows::one_or_n);
}

void Dir::append_row(const Row& row) const {
  wait_for_disk(*this, "append a row to", {});
  Access::run(*this, "append a row to", {},
              [&](Transaction& txn, DirNode& from) { commit_rows(txn, from, row, Rows::one); });
}

void Dir::append_rows(const Row& columns) const {
  wait_for_disk(*this, "append rows to", {});
  Access::run(*this, "append rows to", {},
              [&](Transaction& txn, DirNode& from) { commit_rows(txn, from, columns, Rows::n); });
}

bool Dir::is_backlogged() const {
  const Watch* watch = Access::node(*this).watch;
  return watch != nullptr && watch->is_open && watch->backlog.is_pressing();
}

void Dir::truncate(const Path& path, std::size_t rows) const { handle("truncate", path).truncate(rows); }

Handle Dir::handle(std::string_view action, const Path& path) const {
  Handle found;
  Access::run(*this, action, path,
              [&](Transaction& txn, DirNode& from) { found = txn.handle(txn.value(from, path.string())); });
  return found;
}

Handle Dir::series_handle(const Path& path, DType dtype, const Shape& cell) const {
  Handle found;
  Access::run(*this, "open the series", path, [&](Transaction& txn, DirNode& from) {
    found = txn.handle(txn.series(from, path.string(), dtype, cell));
  });
  return found;
}

Handle Dir::edit_handle(const Path& path, DType dtype) const {
  Handle found = handle("edit", path);
  if (const DType held = dtype_in(found.node()); held != dtype) {
    throw Error(Errc::wrong_type, "edit", shown(path),
                fmt::format("it holds {}, not {}", to_string(held), to_string(dtype)));
  }
  return found;
}

void Dir::write_file(const Path& path, std::string_view bytes) const {
  set_array(path, Array::from_bytes(DType::uint8, {bytes.size()}, Bytes::borrow(bytes.data(), bytes.size())),
            Kind::file);
}

std::string Dir::read_file(const Path& path) const { return std::string(read<std::uint8_t>(path).bytes().view()); }

}  // namespace datafs

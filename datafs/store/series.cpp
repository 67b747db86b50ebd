#include "datafs/store/series.hpp"

#include "datafs/store/detail/transaction.hpp"

namespace datafs::detail {

Handle::Handle(std::shared_ptr<Tree> tree, std::shared_ptr<ValueNode> node)
    : slot_(&node->body), tree_(std::move(tree)), node_(std::move(node)) {}

ValueNode& Handle::node() const {
  if (!node_)
    throw Error(make_error_code(std::errc::bad_file_descriptor), "use", "", "the handle is bound to no value");
  return *node_;
}

Path Handle::path() const {
  const ValueNode& value = node();
  const std::lock_guard lock(tree_->mutex);
  return path_of(value);
}

// Calls `write(body)` under the value's lock, and under the tree's only if it has to wait or fail.
template <class Write>
void Handle::write(std::string_view action, Write write) const {
  ValueNode& value = node();
  doing(
      action, [&] { return path().string(); },
      [&] {
        if (const std::lock_guard lock(value.body.lock); value.is_ready()) return write(value.body);
        transact(*tree_, [&](Transaction& txn) {
          txn.ready(value);
          const std::lock_guard lock(value.body.lock);
          write(value.body);
        });
      });
}

template <class Add>
void Handle::add_rows(Add add) const {
  ValueNode& value = node();
  doing(
      "append to", [&] { return path().string(); }, [&] { value.wait_for_disk(); });
  write("append to", [&](Builder& body) {
    add(body);
    value.appended();
  });
}

std::size_t Handle::rows() const {
  ValueNode& value = node();
  const std::lock_guard lock(value.body.lock);
  return value.body.rows();
}

Array Handle::read() const {
  ValueNode& value = node();
  if (const std::lock_guard lock(value.body.lock); value.is_ready()) return value.body.pin();
  Array array;
  std::optional<Array> fetched;
  doing(
      "read", [&] { return path().string(); },
      [&] { transact(*tree_, [&](Transaction& txn) { array = txn.read(value, fetched); }); });
  return std::move(array).as_given(false);
}

void Handle::append(const Array& input, Rows how) const {
  add_rows([&](Builder& body) {
    const auto add = [&](const Array& rows) {
      if (rows.dtype() == body.dtype() && rows.cell() == body.cell() && how != Rows::one) return body.append(rows);
      body.append(as_rows(rows, body.cell(), how).astype(body.dtype()));
    };
    if (needs_marking(input, body.dtype())) return add(with_failures_marked(input));
    add(input);
  });
}

void Handle::append_missing(std::size_t rows) const {
  add_rows([&](Builder& body) { body.append_missing(rows); });
}

void Handle::truncate(std::size_t rows) const {
  ValueNode& value = node();
  doing(
      "truncate", [&] { return path().string(); },
      [&] {
        transact(*tree_, [&](Transaction& txn) {
          txn.ready(value);
          const std::lock_guard lock(value.body.lock);
          value.truncate(rows);
        });
      });
}

Array Handle::begin_edit() const {
  ValueNode& value = node();
  doing(
      "edit", [&] { return path().string(); }, [&] { transact(*tree_, [&](Transaction& txn) { txn.guard(value); }); });
  try {
    // A pinned value is copied here, under no lock: the guard already keeps everyone else away from it.
    std::unique_lock lock(value.body.lock);
    if (value.body.is_shared()) {
      const Array pinned = value.body.pin();
      lock.unlock();
      Builder own(pinned);
      own.edit();
      lock.lock();
      static_cast<Builder&>(value.body) = std::move(own);
    }
    const char* data = value.body.edit();
    const Array now = value.body.pin();
    return Array::from_bytes(now.dtype(), now.shape(), Bytes::borrow(data, now.bytes().size()));
  } catch (...) {
    end_edit();
    throw;
  }
}

void Handle::end_edit() const noexcept {
  if (!node_) return;
  {
    const std::lock_guard lock(node_->body.lock);
    node_->body.unmark_filled_rows();
  }
  end_guard(*tree_, *node_);
}

}  // namespace datafs::detail

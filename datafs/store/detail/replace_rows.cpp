#include "datafs/store/detail/replace_rows.hpp"

#include "datafs/base/text.hpp"
#include "datafs/store/detail/transaction.hpp"

namespace datafs::detail {
namespace {

bool keeps_later_rows(const RowReplacement& replacement) { return replacement.rows != Array::no_row; }

void append_from(Builder& body, const Array& old, std::size_t first) {
  if (first < old.rows()) body.append(old.slice(first, Array::no_row));
}

ValueNode& value_to_splice(Transaction& txn, DirNode& from, const RowReplacement& replacement) {
  ValueNode& value = txn.value(from, replacement.path.string());
  const Pinned& before = replacement.before;
  if (value.id != before.id || (keeps_later_rows(replacement) && value.rewritten != before.rewritten))
    fail(std::errc::device_or_resource_busy, "'{}' was replaced at the same time", replacement.path);
  return value;
}

}  // namespace

// Only the rows that have come since the pin are copied under the locks.
void replace_rows(const Dir& dir, std::span<const RowReplacement> replacements) {
  std::vector<Builder> bodies;
  std::vector<std::size_t> copied;
  for (const RowReplacement& replacement : replacements) {
    Builder& body = bodies.emplace_back(replacement.elements);
    if (keeps_later_rows(replacement)) append_from(body, replacement.before.elements(), replacement.rows);
    copied.push_back(std::max(replacement.rows, replacement.before.outline().rows()));
  }
  Access::run(dir, "update", {}, [&](Transaction& txn, DirNode& from) {
    std::vector<ValueNode*> values;
    values.reserve(replacements.size());
    for (const RowReplacement& replacement : replacements) values.push_back(&value_to_splice(txn, from, replacement));
    std::vector<ValueNode*> sorted = values;
    ValueLocks::sort(sorted);
    const ValueLocks locks(sorted);
    for (std::size_t i = 0; i < values.size(); ++i) append_from(bodies[i], values[i]->body.pin(), copied[i]);
    for (std::size_t i = 0; i < values.size(); ++i) {
      txn.replace_body(*values[i], bodies[i]);
      values[i]->rewrite();
    }
  });
}

}  // namespace datafs::detail

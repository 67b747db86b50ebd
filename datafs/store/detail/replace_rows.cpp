#include "datafs/store/detail/replace_rows.hpp"

#include <algorithm>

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

// `bodies` are the new ones of `values`. All values are locked.
void call_hook(const ReplacementHook& hook, std::span<ValueNode* const> shown, std::span<ValueNode* const> values,
               std::span<Builder> bodies) {
  std::vector<Array> before;
  std::vector<Array> after;
  for (ValueNode* value : shown) {
    const auto position = static_cast<std::size_t>(std::ranges::find(values, value) - values.begin());
    before.push_back(value->body.pin());
    after.push_back(position < values.size() ? bodies[position].pin() : before.back());
  }
  hook.call(before, after);
}

}  // namespace

// Only the rows that have come since the pin are copied under the locks.
void replace_rows(const Dir& dir, std::span<const RowReplacement> replacements, const ReplacementHook& hook) {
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
    std::vector<ValueNode*> shown;
    shown.reserve(hook.paths.size());
    for (const Path& path : hook.paths) shown.push_back(&txn.value(from, path.string()));
    std::vector<ValueNode*> sorted = values;
    sorted.insert(sorted.end(), shown.begin(), shown.end());
    ValueLocks::sort(sorted);
    const ValueLocks locks(sorted);
    for (std::size_t i = 0; i < values.size(); ++i) append_from(bodies[i], values[i]->body.pin(), copied[i]);
    if (hook.call) call_hook(hook, shown, values, bodies);
    for (std::size_t i = 0; i < values.size(); ++i) {
      txn.replace_body(*values[i], bodies[i]);
      values[i]->rewrite();
    }
  });
}

}  // namespace datafs::detail

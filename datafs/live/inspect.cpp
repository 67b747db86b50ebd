#include "datafs/live/inspect.hpp"

#include "datafs/store/detail/transaction.hpp"

namespace datafs::detail {
namespace {

void observe_below(Node& node, Time now, Footprint& usage, std::vector<ValueNode*>& values) {
  ++usage.nodes;
  if (ValueNode* value = as_value(&node)) return values.push_back(value);
  node.observe(0, now);
  for (Node* child = as_dir(&node)->first(); child != nullptr; child = child->next)
    observe_below(*child, now, usage, values);
}

}  // namespace

void limit_guard_waits(std::chrono::seconds limit) { set_wait_limit(limit); }

bool has_waiters(const Dir& dir) {
  const std::lock_guard lock(Access::tree(dir)->mutex);
  return !Access::tree(dir)->waiters.empty();
}

Footprint observe(const Dir& dir) {
  Footprint usage;
  const std::lock_guard lock(Access::tree(dir)->mutex);
  const Time now = std::chrono::system_clock::now();
  std::vector<ValueNode*> values;
  observe_below(Access::node(dir), now, usage, values);
  ValueLocks::sort(values);
  constexpr std::size_t at_once = 1024;
  for (std::size_t begin = 0; begin < values.size(); begin += at_once) {
    const auto some = std::span(values).subspan(begin, std::min(at_once, values.size() - begin));
    const ValueLocks locks(some);
    for (ValueNode* value : some) {
      value->observe(value->body.rows(), now);
      usage.bytes += value->body.byte_size();
    }
  }
  return usage;
}

}  // namespace datafs::detail

#include "datafs/store/detail/replica.hpp"

#include <algorithm>

#include "datafs/store/detail/transaction.hpp"

namespace datafs::detail {
namespace {

using Use = Variable::Use;

// The values are locked.
ValueState state_of(const ValueNode& value) { return {value.id, value.rewritten, value.body.rows()}; }

// Uploading and duplicating happen under no lock. If a value that is written changes meanwhile, all is taken anew. One
// that is only read may change: the run then comes before that change.
class Claim {
 public:
  Claim(Tree& tree, std::span<Variable> variables, const Replicator& replicator)
      : tree_(tree), variables_(variables), replicator_(replicator), nodes_(variables.size()) {}

  void attempt(Transaction& txn, DirNode& from) {
    for (std::size_t i = 0; i < nodes_.size(); ++i) nodes_[i] = &find(txn, from, variables_[i]);
    std::vector<ValueNode*> sorted = nodes_;
    ValueLocks::sort(sorted);
    const ValueLocks locks(sorted);
    if (taken_.empty() || has_output_changed()) take(txn);
    std::vector<std::size_t> unready;
    for (std::size_t i = 0; i < nodes_.size(); ++i) {
      const Variable& variable = variables_[i];
      const bool lacks_replica = variable.use >= Use::read && !variable.replica;
      if (lacks_replica || (variable.use == Use::write && is_shared(i))) unready.push_back(i);
    }
    if (!unready.empty()) Transaction::restart_after([this, unready] { prepare(unready); });
    remember(txn);
    commit();
  }

 private:
  std::shared_ptr<Replica> own_source(const ValueNode& value) const {
    auto replica = std::dynamic_pointer_cast<Replica>(std::const_pointer_cast<Source>(value.source));
    return replica && replica->home() == replicator_.home() ? replica : nullptr;
  }

  ValueNode& find(Transaction& txn, DirNode& from, const Variable& variable) const {
    ValueNode* value = as_value(&txn.node(from, variable.path));
    if (value == nullptr) fail(std::errc::is_a_directory, "'{}' is a directory, not a value", variable.path);
    txn.wait_for(*value);
    if (variable.use == Use::elements || !own_source(*value)) txn.load(*value);
    return *value;
  }

  bool has_output_changed() const {
    for (std::size_t i = 0; i < nodes_.size(); ++i) {
      if (variables_[i].use == Use::write && taken_[i] != state_of(*nodes_[i])) return true;
    }
    return false;
  }

  void take(Transaction& txn) {
    taken_.resize(nodes_.size());
    for (std::size_t i = 0; i < nodes_.size(); ++i) {
      const ValueNode& value = *nodes_[i];
      Variable& variable = variables_[i];
      taken_[i] = state_of(value);
      if (variable.replica) txn.discard(std::move(variable.replica));
      std::shared_ptr<Replica> replica = own_source(value);
      const auto known = tree_.replicas.find(value.id);
      if (!replica && known != tree_.replicas.end() && known->second.state == taken_[i] &&
          known->second.replica->home() == replicator_.home())
        replica = known->second.replica;
      if (!replica || variable.use == Use::elements) variable.array = value.body.pin();
      variable.outline = replica ? replica->outline() : Outline{variable.array.dtype(), variable.array.shape()};
      variable.has_missing_rows = !replica && variable.array.has_missing_rows();
      if (variable.use >= Use::read) variable.replica = std::move(replica);
    }
    replicator_.check(variables_);
  }

  // Others get hold of a replica only from the tree, or from someone who has it.
  bool is_shared(std::size_t i) const {
    const std::shared_ptr<Replica>& replica = variables_[i].replica;
    const auto known = tree_.replicas.find(nodes_[i]->id);
    const long ours = 1 + (nodes_[i]->source == replica ? 1 : 0) +
                      (known != tree_.replicas.end() && known->second.replica == replica ? 1 : 0);
    // A copy's end orders this after all that the last other holder did.
    return std::shared_ptr(replica).use_count() != ours + 1;
  }

  void prepare(const std::vector<std::size_t>& unready) const {
    for (const std::size_t i : unready) {
      Variable& variable = variables_[i];
      variable.replica =
          variable.replica ? replicator_.duplicate(*variable.replica) : replicator_.upload(variable.array);
    }
  }

  // Whatever may throw is here, and a replica that is not changed yet is a true copy.
  void remember(Transaction& txn) {
    for (std::size_t i = 0; i < nodes_.size(); ++i) {
      const std::shared_ptr<Replica>& replica = variables_[i].replica;
      if (!replica || taken_[i] != state_of(*nodes_[i])) continue;
      KnownReplica& known = tree_.replicas[nodes_[i]->id];
      if (known.replica && known.replica != replica) txn.discard(known.replica);
      if (nodes_[i]->source && nodes_[i]->source != replica)
        txn.discard(std::const_pointer_cast<Source>(nodes_[i]->source));
      known = {replica, taken_[i]};
    }
  }

  // The old elements stay in the body, where they give the type and the rows.
  void commit() noexcept {
    for (std::size_t i = 0; i < nodes_.size(); ++i) {
      if (variables_[i].use != Use::write) continue;
      ValueNode& value = *nodes_[i];
      variables_[i].replica->begin_change();
      value.source = variables_[i].replica;
      value.body.close_room();
      value.rewrite();
      tree_.replicas.find(value.id)->second.state = state_of(value);
    }
  }

  Tree& tree_;
  std::span<Variable> variables_;
  const Replicator& replicator_;
  std::vector<ValueNode*> nodes_;
  std::vector<ValueState> taken_;
};

}  // namespace

bool ValueNode::is_in_replica() const { return dynamic_cast<const Replica*>(source.get()) != nullptr; }

void claim(const Dir& dir, std::span<Variable> variables, const Replicator& replicator) {
  Claim claim(*Access::tree(dir), variables, replicator);
  transact(*Access::tree(dir), [&](Transaction& txn) { claim.attempt(txn, Access::node(dir)); });
}

}  // namespace datafs::detail

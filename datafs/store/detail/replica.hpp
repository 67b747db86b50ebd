// Values that have a copy elsewhere, as on a GPU.
//
// The tree remembers each value's replica for as long as nobody changes the value here. Once a run has changed the
// replica, that is the value's `Source`, and so is fetched by whoever reads it. A replica is changed in place only
// while the tree alone has it; if a pin has it too, the run gets a duplicate.
#pragma once

#include "datafs/store/dir.hpp"

namespace datafs::detail {

class Replica : public Source {
 public:
  /// Replicas are of use only where they were made.
  virtual const void* home() const = 0;
  /// Called under the tree's locks, before readers can see the change. They must wait until it is under way.
  virtual void begin_change() noexcept = 0;
};

/// A value that a run uses.
struct Variable {
  enum class Use { outline, elements, read, write };
  std::string_view path;
  Use use = Use::read;

  // What `claim` finds.
  Outline outline;
  bool has_missing_rows = false;
  /// For `Use::elements`.
  Array array;
  /// For `Use::read` and `Use::write`.
  std::shared_ptr<Replica> replica;
};

class Replicator {
 public:
  virtual ~Replicator() = default;
  virtual const void* home() const = 0;
  /// Throws if the run cannot use these. It is called under the tree's locks, before anything has changed.
  virtual void check(std::span<const Variable> variables) const = 0;
  virtual std::shared_ptr<Replica> upload(const Array& array) const = 0;
  virtual std::shared_ptr<Replica> duplicate(const Replica& replica) const = 0;
};

/// Takes the variables at one instant, and begins the change of those that are written, as one commit.
void claim(const Dir& dir, std::span<Variable> variables, const Replicator& replicator);

}  // namespace datafs::detail

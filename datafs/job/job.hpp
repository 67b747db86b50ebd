// One run that many processes write together. `datafs::mpi::Job` in <datafs/mpi.hpp> makes one on a communicator.
#pragma once

#include <span>

#include "datafs/io/autosave.hpp"

namespace datafs {

/// What a `Job` needs of a communicator. Its messages must not be able to meet the program's own.
class Ranks {
 public:
  virtual ~Ranks() = default;
  virtual int rank() const = 0;
  virtual int size() const = 0;
  /// Replaces each number by the greatest that any rank has there, as `MPI_Iallreduce` and `MPI_Wait` do.
  virtual void take_greatest(std::span<std::int64_t> numbers) = 0;
  /// This rank's part in the others' next `take_greatest`, and its last call. It does not wait. If the others have not
  /// come to that call a few seconds after this process has begun to end, they are waiting for it elsewhere, and it
  /// must end them.
  virtual void leave(std::vector<std::int64_t> numbers) = 0;
  /// What each rank gives, in their order.
  virtual std::vector<std::string> share(const std::string& bytes) = 0;
};

/// Where the last dimensions of a value lie in a whole.
struct Placement {
  Shape shape;
  /// Of the first cell that is no ghost.
  Shape offset;
  /// How many cells at the start of each dimension belong to a neighbour. One number stands for all dimensions.
  Shape ghosts;
  /// The same at the end, if that is another number.
  Shape ghosts_after;
};

/// Keeps each rank's directory in a file of its own, as `Autosave` does, in a folder that reads as one run.
///
/// All ranks make the collective calls, in the same order. If one fails on any rank, it throws the same `Error` on all.
/// A rank that fails between them, and so leaves its `Job` by an exception or by `fail`, makes the others' next
/// collective call throw. For one thread at a time.
class Job {
 public:
  /// Collective. `IfExists::from_checkpoint` goes back to the newest checkpoint that every rank has; `IfExists::resume`
  /// is refused, since the ranks' last flushes are of different steps. If a restart throws, the files are as they were.
  ///
  /// If a row of a `Log` spans a restart with new files, it has the aggregates of placed stats and of those that were
  /// equal on all ranks, and gaps for the others. A job without a checkpoint is moved into `aside-1` within its folder.
  Job(const Dir& dir, const std::filesystem::path& folder, std::unique_ptr<Ranks> ranks,
      const AutosaveOptions& options = {});
  Job(Job&&) noexcept;
  Job& operator=(Job&&) noexcept;
  /// `close`, or `fail` because of an exception. It reports errors as `Autosave` does.
  ~Job();

  /// Whether it has gone back to a checkpoint.
  bool resumed() const;

  /// Says that a value is this rank's block of a whole. Of a series or a `Log`'s stat, each row is such a block. The
  /// blocks must neither overlap nor leave a hole, which `flush`, `checkpoint` and `close` check.
  void place(const Path& path, const Placement& placement);
  /// A block of the whole as of the last checkpoint, however the ranks had divided it. `offset` and `count` are of the
  /// last dimensions.
  Array read_block(const Path& path, const Shape& offset, const Shape& count) const;
  /// The whole job as of the last checkpoint, as `load` reads its folder.
  Store saved() const;

  /// Collective. Returns once all ranks' earlier writes are on disk.
  void flush();
  /// Collective. The same, and a restart goes back to that instant.
  void checkpoint();
  /// Collective. Gives every rank what has been written into rank 0's mount since the last call, and returns its paths.
  /// From the first call on, such a write takes effect only here, on rank 0 too.
  ///
  /// The first call also gives the others the values and files that were written before it. If any rank cannot take a
  /// value, it throws on all, and none takes any. With nothing to give, it costs one small reduction.
  std::vector<Path> steer();
  /// Collective. The job has finished only if every rank gets here.
  void close();
  /// Closes this rank's file as `RunState::failed`, without waiting for the others.
  void fail(std::string_view message);
  /// The same as `RunState::interrupted`.
  void interrupt(std::string_view message);

 protected:
  class State;
  /// For a subclass that must close the job before its communicator ends. The call does nothing once the job has gone.
  std::function<void()> closer() const;

 private:
  State& state() const;
  std::shared_ptr<State> state_;
};

}  // namespace datafs

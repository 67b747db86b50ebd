! A job on an integer communicator. With an argument, rank 1 meets an error while the others wait for it.
program job_test
  use mpi
  use datafs_mpi
  implicit none
  type(datafs_store) :: store, saved
  type(datafs_job) :: job
  integer :: whole(4, 6, 2), padded(0:5, 0:7, 2), rank, ranks, rows, y0, i, status, error
  logical :: odd(4, 6)
  character(80), allocatable :: paths(:)

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, error)
  rows = 6/ranks
  y0 = rank*rows
  whole = reshape([(i, i=1, size(whole))], shape(whole))
  call store%open()
  call job%open(store, "out", MPI_COMM_WORLD, if_exists=DATAFS_FROM_CHECKPOINT)
  if (command_argument_count() > 0) then
    if (rank == 1) call job%place("u", [4, 6], [0])
    call MPI_Barrier(MPI_COMM_WORLD, error)
  end if

  padded = -1
  if (job%resumed()) then
    call job%read_block("u", padded(1:4, 1:rows, :), [0, y0])
    if (any(padded(1:4, 1:rows, :) /= whole(:, y0 + 1:y0 + rows, :))) error stop "the block"
    if (count(padded /= -1) /= 8*rows) error stop "the ghosts"
    call job%read_block("odd", odd(2:, :), [1, 0])
    if (any(odd(2:, :) .neqv. mod(whole(2:, :, 1), 2) == 1)) error stop "the logicals"
    call job%read_block("u", padded(1:4, 1:rows, :), [0, -1], stat=status)
    if (status == 0 .or. index(datafs_error(), "negative") == 0) error stop "a negative offset"
    call job%saved(saved)
    if (any(saved%shape("u") /= shape(whole))) error stop "the whole"
  end if
  padded(1:4, 1:rows, :) = whole(:, y0 + 1:y0 + rows, :)
  call store%set("u", padded(:, 1:rows + 1, :))
  call job%place("u", [4, 6], [0, y0], ghosts=[1, 0], ghosts_after=[1])
  call store%set("odd", mod(padded(1:4, 1:rows, 1), 2) == 1)
  call job%place("odd", [4, 6], [0, y0])
  call job%steer(paths)
  if (size(paths) /= 0) error stop "steering"
  call job%flush()
  call job%checkpoint()
  call MPI_Finalize(error)
end program

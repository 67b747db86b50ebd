! Heat spreads from a hot spot through a plate whose rim is cold. Each rank has a strip of the plate's rows.
!
!   mpifort -O2 heat.f90 $(pkg-config --cflags --libs datafs-fortran-mpi)
!   mpirun -n 4 ./a.out FOLDER BLOCKS [MOUNT]
!
! Run it again, on any number of ranks, and it goes on from its last checkpoint. To steer it, write a number to
! MOUNT/params/power.txt.
program heat
  use, intrinsic :: iso_fortran_env, only: int64, real64
  use mpi_f08
  use datafs_mpi
  implicit none
  integer, parameter :: nx = 48, ny = 32, steps_per_block = 20
  real(real64), parameter :: dx = 0.01d0, rate = 0.2d0
  type(datafs_store) :: store
  type(datafs_job) :: job
  type(datafs_mount) :: mount
  type(datafs_log) :: stats
  type(datafs_stat) :: total, field
  real(real64), allocatable :: u(:, :)  ! with a ghost cell on every side
  real(real64) :: power
  character(4096) :: word
  integer :: rank, ranks, y0, rows, blocks, step

  if (command_argument_count() < 2) error stop "usage: heat FOLDER BLOCKS [MOUNT]"
  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks)
  y0 = rank*ny/ranks
  rows = (rank + 1)*ny/ranks - y0
  allocate (u(0:nx + 1, 0:rows + 1), source=0d0)

  call store%open()
  call get_command_argument(1, word)
  call job%open(store, word, MPI_COMM_WORLD, if_exists=DATAFS_FROM_CHECKPOINT)
  if (job%resumed()) then
    call job%read_block("state/u", u(1:nx, 1:rows), offset=[0, y0])
  else
    call store%set("params/power", 1d0)
  end if
  call store%set("state/u", u)
  call store%set_meta_json("state/u", "spacing", "[0.01, 0.01]")
  call job%place("state/u", shape=[nx, ny], offset=[0, y0], ghosts=[1])

  call stats%open(store, "log", "block/step")
  call total%open(stats, "heat")  ! of this rank's strip
  call field%open(stats, "u", cell=[nx, rows], level="block", unit="K", meta='{"spacing": [0.01, 0.01]}')
  call job%place("log/block/u", shape=[nx, ny], offset=[0, y0])

  call get_command_argument(2, word)
  read (word, *) blocks
  call get_command_argument(3, word)
  call job%steer()  ! from now on, a write into the mount waits for the next such call
  if (rank == 0 .and. word /= "") call mount%open(store, word, writable=.true.)

  do while (stats%counter("block") < int(blocks, int64))
    call job%steer()
    call store%get("params/power", power)
    do step = 1, steps_per_block
      call fill_ghosts()
      call advance()
      call total%set(sum(u(1:nx, 1:rows))*dx**2)
      call stats%end("step")
    end do
    call field%set(u(1:nx, 1:rows))
    call stats%end("block")
    call store%set("state/u", u)
    call job%checkpoint()
  end do
  call job%close()
  call MPI_Finalize()

contains

  subroutine fill_ghosts()
    integer :: below, above
    below = merge(rank - 1, MPI_PROC_NULL, rank > 0)
    above = merge(rank + 1, MPI_PROC_NULL, rank < ranks - 1)
    call MPI_Sendrecv(u(:, rows), nx + 2, MPI_DOUBLE_PRECISION, above, 0, &
                      u(:, 0), nx + 2, MPI_DOUBLE_PRECISION, below, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE)
    call MPI_Sendrecv(u(:, 1), nx + 2, MPI_DOUBLE_PRECISION, below, 1, &
                      u(:, rows + 1), nx + 2, MPI_DOUBLE_PRECISION, above, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE)
  end subroutine

  subroutine advance()
    integer, parameter :: hot_x = nx/3, hot_y = ny/2
    u(1:nx, 1:rows) = (1 - 4*rate)*u(1:nx, 1:rows) &
                      + rate*((u(:nx - 1, 1:rows) + u(2:, 1:rows)) + (u(1:nx, :rows - 1) + u(1:nx, 2:)))
    if (hot_y > y0 .and. hot_y <= y0 + rows) u(hot_x, hot_y - y0) = u(hot_x, hot_y - y0) + power
  end subroutine
end program

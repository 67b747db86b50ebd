! Four particles jiggle in a harmonic trap, as in trap.cpp.
!
!   gfortran -O2 trap.f90 $(pkg-config --cflags --libs datafs-fortran)
!   ./a.out FILE BLOCKS [FOLDER]
program trap
  use, intrinsic :: iso_fortran_env, only: int64, real64
  use datafs
  implicit none
  type(datafs_store) :: store
  type(datafs_autosave) :: autosave
  type(datafs_mount) :: mount
  type(datafs_log) :: stats
  type(datafs_stat) :: energy, escaped, positions, side
  character(4096) :: word
  real(real64) :: pos(2, 4) = 0, temperature, kick, total
  integer(int64) :: seed = 1
  integer :: blocks, step, particle, axis

  if (command_argument_count() < 2) error stop "usage: trap FILE BLOCKS [FOLDER]"
  call store%open()
  call get_command_argument(1, word)
  call autosave%open(store, word, if_exists=DATAFS_FROM_CHECKPOINT)
  if (autosave%resumed()) then
    call store%get("state/pos", pos)
    call store%get("state/seed", seed)
  else
    call store%set("params/T", 2d0)
  end if
  call get_command_argument(2, word)
  read (word, *) blocks
  call get_command_argument(3, word)
  if (word /= "") call mount%open(store, word, writable=.true.)

  call stats%open(store, "log", "block/step")
  call energy%open(stats, "E", unit="eV")
  call positions%open(stats, "pos", cell=shape(pos))
  call side%open(stats, "side", DATAFS_STRING)
  call escaped%open(stats, "escaped", DATAFS_INT64)

  do while (stats%counter("block") < blocks)
    call store%get("params/T", temperature)
    kick = sqrt(2.28d0*temperature)
    do step = 0, 99
      total = 0
      do particle = 1, 4
        do axis = 1, 2
          seed = mod(seed*48271, 2147483647_int64)
          pos(axis, particle) = 0.9d0*pos(axis, particle) + kick*(real(seed, real64)/2147483647 - 0.5d0)
          total = total + pos(axis, particle)**2
        end do
      end do
      call energy%set(total/2)
      call positions%set(pos)
      call side%set(merge("left ", "right", pos(1, 1) < 0))
      if (abs(pos(1, 1)) > 2) call escaped%set(step)  ! missing in the other rows
      call stats%end("step")
    end do
    call stats%end("block")
    call store%set("state/pos", pos)
    call store%set("state/seed", seed)
    call autosave%checkpoint()
  end do
  call autosave%close()
end program

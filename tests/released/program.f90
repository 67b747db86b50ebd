! The module as the manual shows it. Frozen.
program released
  use datafs
  use iso_fortran_env, only: real64
  implicit none
  type(datafs_store) :: store
  type(datafs_autosave) :: autosave
  type(datafs_log) :: stats
  type(datafs_stat) :: energy
  integer :: sweep, status

  call store%open()
  call autosave%open(store, "fortran.zip", if_exists=DATAFS_FROM_CHECKPOINT)
  call stats%open(store, "log", "block/sweep", reducers="mean,count")
  call energy%open(stats, "E", unit="eV")
  do sweep = 1, 2
    call energy%set(real(sweep, real64))
    call stats%set("pos", reshape([sweep, 2, 3], [3, 1]))
    call stats%end("sweep")
  end do
  call stats%end("block")
  call autosave%checkpoint()
  call store%get("absent", sweep, stat=status)
  print "(i0, 1x, f3.1)", status, energy%latest("block")
  call autosave%close()
end program

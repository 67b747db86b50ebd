! The loops of languages.cpp, in Fortran.
module loops
  use, intrinsic :: iso_c_binding
  use datafs
  implicit none
  integer, parameter :: width = 16

contains

  subroutine fortran_appends(dir, rows) bind(c)
    type(c_ptr), value :: dir
    integer(c_int64_t), value :: rows
    type(datafs_store) :: store
    type(datafs_series) :: series(0:width - 1)
    character(32) :: name
    integer(c_int64_t) :: row, c
    call store%share(dir)
    do c = 0, width - 1
      write (name, "('step/', i0)") c
      call series(c)%open(store, name)
    end do
    do row = 0, rows - 1
      do c = 0, width - 1
        call series(c)%append(real(row + c, c_double)*0.37d0)
      end do
    end do
    do c = 0, width - 1
      call series(c)%close()
    end do
    call store%close()
  end subroutine

  subroutine fortran_rows(dir, rows) bind(c)
    type(c_ptr), value :: dir
    integer(c_int64_t), value :: rows
    type(datafs_store) :: store
    type(datafs_log) :: log
    type(datafs_stat) :: stats(0:width - 1)
    character(32) :: name
    integer(c_int64_t) :: row, c
    call store%share(dir)
    call log%open(store, "", "block/step")
    do c = 0, width - 1
      write (name, "(i0)") c
      call stats(c)%open(log, name)
    end do
    do row = 0, rows - 1
      do c = 0, width - 1
        call stats(c)%set(real(row + c, c_double)*0.37d0)
      end do
      call log%end("step")
    end do
    do c = 0, width - 1
      call stats(c)%close()
    end do
    call log%close()
    call store%close()
  end subroutine
end module

! All of the module datafs, and datafs_job. It is a module apart, so that only a program that uses it needs MPI.
module datafs_mpi
  use, intrinsic :: iso_c_binding, only: c_char, c_int, c_ptr
  use datafs
  implicit none
  private :: c_char, c_int, c_ptr, open_in_c

  type, extends(datafs_abstract_job) :: datafs_job
  contains
    procedure, nopass :: open_in_c
  end type

contains

  type(c_ptr) function open_in_c(dir, folder, comm, options)
    type(c_ptr), intent(in) :: dir, options
    character(*), intent(in) :: folder
    integer(c_int), intent(in) :: comm
    interface
      type(c_ptr) function c_job_open(dir, folder, comm, options) bind(c, name="datafs_job_open_fortran")
        import :: c_char, c_int, c_ptr
        type(c_ptr), value :: dir, options
        character(kind=c_char), intent(in) :: folder(*)
        integer(c_int), value :: comm
      end function
    end interface
    open_in_c = c_job_open(dir, folder, comm, options)
  end function
end module

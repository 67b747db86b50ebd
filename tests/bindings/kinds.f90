! Writes kinds.zip with every kind, rank and sort of section, and checks what comes back. test_fortran.py reads it.
program kinds
  use, intrinsic :: iso_c_binding, only: c_bool
  use, intrinsic :: iso_fortran_env
  use datafs
  implicit none
  type :: particle
    integer :: id
    real(real64) :: mass
    character(5) :: name
  end type
  integer, parameter :: widest = merge(real128, selected_real_kind(18), real128 > 0)
  type(datafs_store) :: store

  call store%open()
  call every_kind()
  call foreign_logicals()
  call several_at_once()
  call sections()
  call strings()
  call logging()
  call whole_rows()
  call weighing()
  call errors()
  call store%save("kinds.zip")
  call store%load("kinds.zip")
  call reading()
  call store%close()
  call store%set("x", 1)  ! stops the program

contains

  subroutine expect(truth, what)
    logical, intent(in) :: truth
    character(*), intent(in) :: what
    if (.not. truth) error stop what
  end subroutine

  subroutine every_kind()
    integer :: deep(2, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 3), i
    call store%set("int8", -8_int8)
    call store%set("int16", [-16_int16])
    call store%set("int32", -32)
    call store%set("int64", huge(1_int64))
    call store%set("float32", 0.1)
    call store%set("float64", 0.1d0)
    call store%set("quad", [0.1_widest, 2.0_widest])
    call store%set("complex64", (1.0, -2.0))
    call store%set("complex128", [(1d0, -2d0)])
    call store%set("complex_quad", (1.0_widest, -2.0_widest))
    call store%set("logical", reshape([.true., .false., .false., .true., .true., .true.], [3, 2]))
    call store%set("c_bool", .true._c_bool)
    call store%set("logical8", [.false._int64, .true._int64])
    deep = reshape([(i, i=1, 6)], shape(deep))
    call store%set("deep", deep)
  end subroutine

  ! Other compilers set all the bits of .true., or test only whether any is set.
  subroutine foreign_logicals()
    use, intrinsic :: iso_c_binding, only: c_f_pointer, c_loc
    integer(int8), target :: bytes(3) = [-1_int8, 0_int8, 2_int8]
    integer(int32), target :: words(3) = [-1, 0, 256]
    logical(c_bool), pointer :: narrow(:)
    logical, pointer :: wide(:)
    call c_f_pointer(c_loc(bytes), narrow, [3])
    call c_f_pointer(c_loc(words), wide, [3])
    call store%set("foreign_bytes", narrow)
    call store%set("foreign_words", wide)
  end subroutine

  subroutine several_at_once()
    type(datafs_store) :: values
    integer :: status
    call values%open()
    call values%set("both/n", 1)
    call values%set("both/x", [0.5d0])
    call store%set_all(values)
    call values%set("both/n", 2)
    call values%set("int32", "text")
    call store%set_all(values, status)
    call expect(status == DATAFS_WRONG_TYPE, "set_all")
  end subroutine

  subroutine sections()
    integer, target :: m(4, 3)
    integer, pointer :: row(:)
    type(particle) :: p(3)
    complex(real64) :: z(2)
    type(datafs_series) :: series
    integer :: i
    m = reshape([(i, i=1, 12)], shape(m))
    p = [particle(1, 0.5d0, "H"), particle(2, 1.5d0, "He"), particle(3, 2.5d0, "Li")]
    z = [(1d0, 2d0), (3d0, 4d0)]
    row => m(2, :)
    call store%set("matrix", m)
    call store%set("strided", m(1:4:2, 3:1:-1))
    call store%set("row", m(2, :))
    call store%set("pointer", row)
    call store%set("transposed", transpose(m))
    call store%set("picked", m([4, 1], 1))
    call store%set("masses", p%mass)
    call store%set("names", p%name)
    call store%set("imaginary", aimag(z))
    call store%set("nothing", m(:, 2:1))
    call pass_on(m(3, :))
    call series%open(store, "columns", DATAFS_INT32, cell=[4])
    call series%append(m(:, 1))
    call series%append_missing()
    call series%append(m(:, 2:3))
    call expect(series%rows() == 4, "rows")
    call series%open(store, "doubles", cell=[2])
    call series%append(p(1:3:2)%mass)
    call series%close()
  end subroutine

  subroutine pass_on(assumed)
    integer, intent(in) :: assumed(:)
    call store%set("assumed", assumed)
  end subroutine

  subroutine strings()
    character(30) :: path = "text/padded", word = "  two words"
    call store%set(path, word)
    call store%set("text/empty", "")
    call store%set("text/part", word(3:5))
    call store%append("text/rows", "größe   ")
    call store%append("text/rows", "    ")
    call store%set_meta(path, "unit  ", "m/s  ")
    call store%set_meta_json(path, "n", "[1, 2]")
    call store%write_file("notes.md", "kept  ")
  end subroutine

  subroutine logging()
    type(datafs_store) :: inner
    type(datafs_log) :: stats
    type(datafs_stat) :: pair(2)
    type(datafs_histogram) :: speeds
    real(real64) :: pos(3, 2)
    integer :: i
    call inner%open(store, "run")
    call stats%open(inner, "log", "block/step", reducers="mean,max")
    call pair(1)%open(stats, "a", reducers="block=sum")
    call pair(2)%open(stats, "b", DATAFS_INT32)
    call speeds%open(stats, "speed", [0d0, 2d0, 9d0], reducers="block=sum,max", unit="m/s")
    do i = 1, 2
      pos = reshape([1, 2, 3, 4, 5, 6]*i, shape(pos))
      call stats%set("pos", pos)
      call stats%set("hot ", i == 2)
      call speeds%add(pos(1, :))
      call stats%end("step  ")
    end do
    call stats%end_row(pair, [0.5d0, 7d0])
    call expect(abs(pair(1)%so_far("block", "median") - 0.5d0) < 1d-9, "so_far")
    call stats%end("block")
    call expect(abs(pair(2)%latest("block", "max") - 7) < 1d-9, "latest")
    call expect(stats%counter("block") == 1, "counter")
    call expect(all(stats%step() == [1_int64, stats%counter("step")]), "step")
  end subroutine

  subroutine whole_rows()
    type(datafs_store) :: columns, table
    type(datafs_log) :: stats
    call columns%open()
    call columns%set("v", reshape([1, 2, 3, 4, 5, 6], [2, 3]))
    call stats%open(store, "batch", "step")
    call stats%end_rows(columns)
    call table%open(store, "table")
    call table%append_rows(columns)
    call columns%set("v", [7, 8])
    call table%append_row(columns)
  end subroutine

  subroutine weighing()
    use, intrinsic :: ieee_arithmetic
    type(datafs_store) :: own
    type(datafs_log) :: stats
    type(datafs_stat) :: row(3)
    call own%open()
    call stats%open(own, "log", "block/step")
    call row(1)%open(stats, "dt", is_weight=.true.)
    call row(2)%open(stats, "x")
    call row(3)%open(stats, "y")
    call stats%end_row(row, [3d0, 2d0, 1d0])
    call stats%end_row(row, [1d0, 6d0, ieee_value(0d0, ieee_quiet_nan)])
    call stats%end("block")
    call expect(abs(row(2)%latest("block") - 3) < 1d-9, "weight")
    call expect(ieee_is_nan(row(3)%latest("block")), "failed")
  end subroutine

  subroutine errors()
    type(datafs_stat) :: unopened
    character(3) :: short = "old"
    integer :: status, wrong(3, 4)
    call store%set("int32", 2.5, stat=status)
    call expect(status == DATAFS_WRONG_TYPE, "wrong type")
    call expect(index(datafs_error(), "cannot set '/int32'") == 1, "its message")
    call store%get("matrix", wrong, stat=status)
    call expect(status == DATAFS_WRONG_SHAPE, "wrong shape")
    call expect(index(datafs_error(), "(3, 4), not (4, 3); in Fortran, these axes are reversed") > 0, "axes")
    call store%truncate("row", -1_int64, stat=status)
    call expect(status /= 0 .and. index(datafs_error(), "from 0 on") > 0, "negative rows")
    call store%get("text/padded", short, stat=status)
    call expect(status == DATAFS_TOO_LARGE .and. short == "old", "too long")
    call unopened%set(1d0, stat=status)
    call expect(index(datafs_error(), "not open") > 0, "not open")
    call store%set("int32", -32, stat=status)
    call expect(status == 0, "no error")
  end subroutine

  subroutine reading()
    type(datafs_store) :: shared
    type(particle) :: p(3)
    integer :: m(4, 3), status
    logical :: flags(3, 2)
    real(widest) :: quad(2)
    character(240), allocatable :: names(:)
    character(:), allocatable :: text
    call shared%share(store%handle())
    m = 0
    call shared%get("row", m(4, :))
    call expect(all(m(4, :) == [2, 6, 10]) .and. sum(m) == 18, "into a row")
    p = particle(9, 0d0, "?")
    call store%get("masses", p%mass)
    call store%get("names", p%name)
    call expect(all(p%id == 9) .and. all(nint(2*p%mass) == [1, 3, 5]), "into a component")
    call expect(all(p%name == ["H ", "He", "Li"]), "into strings")
    call store%get("logical", flags)
    call expect(count(flags) == 4 .and. .not. flags(2, 1), "logicals")
    call store%get("quad", quad)
    call expect(abs(quad(1) - 0.1_widest) < 1d-16, "quad")
    call expect(all(store%shape("matrix") == [4, 3]), "shape")
    call expect(size(store%shape("int8")) == 0, "a scalar's shape")
    call store%get_string("text/padded", text)
    call expect(text//"|" == "  two words|", "text")
    call store%get_meta("text/padded", "unit", text)
    call expect(text//"|" == "m/s|", "meta")
    allocate (names, source=store%list("text"))
    call expect(size(names) == 4 .and. names(2) == "empty", "list")
    call expect(store%exists("notes.md"), "exists")
    call expect(.not. store%is_directory("notes.md"), "is_directory")
    call store%remove_meta("text/padded", "unit")
    call store%get_meta("text/padded", "unit", text, status)
    call expect(status /= 0, "remove_meta")
    call store%remove("text", status)
    call expect(status /= 0, "remove of a full directory")
    call store%remove("notes.md")
    call expect(.not. store%exists("notes.md"), "remove")
    print "(a)", "all came back"
  end subroutine
end program

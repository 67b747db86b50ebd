# The compilers and interpreters that the bindings, their tests and their examples need. What has none is left out.
include(CheckLanguage)

function(datafs_imports_modules result candidate)
  execute_process(COMMAND ${candidate} -c "import ${modules}" RESULT_VARIABLE failed ERROR_QUIET)
  if(failed)
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()

# Unless `variable` is set, caches in it the first python3 that can import `modules`.
function(datafs_find_python variable modules)
  find_program(${variable} python3 VALIDATOR datafs_imports_modules)
endfunction()

if(DATAFS_BUILD_TESTS)
  enable_language(C)
  datafs_find_python(DATAFS_TEST_PYTHON "numpy, scipy, pandas, pytest")
endif()
if(DATAFS_WITH_FORTRAN)
  if(NOT CMAKE_Fortran_COMPILER)
    unset(CMAKE_Fortran_COMPILER CACHE)  # it may have been installed since the last look
  endif()
  check_language(Fortran)
  if(CMAKE_Fortran_COMPILER)
    enable_language(Fortran)
  else()
    message(NOTICE "datafs::fortran is left out, since no Fortran compiler was found. Debian's is gfortran.")
  endif()
endif()

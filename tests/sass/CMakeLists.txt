cuwhy_tests(sass cuwhy_sass)

if(NOT CUWHY_NVCC)
  message(FATAL_ERROR "The tests compile their cubins with nvcc, which was not found. Put it in PATH, or set CUDA_HOME.")
endif()

set(sources ${CMAKE_CURRENT_SOURCE_DIR}/fixtures)
set(built ${CMAKE_CURRENT_BINARY_DIR}/fixtures)
file(MAKE_DIRECTORY ${built})
set(outputs)

# nvcc_fixture(OUTPUT INPUT flag...)
macro(nvcc_fixture output input)
  add_custom_command(OUTPUT ${built}/${output}
    COMMAND ${CUWHY_NVCC} -w ${ARGN} ${input} -o ${built}/${output}
    DEPENDS ${input} ${sources}/kernels.cu VERBATIM)
  list(APPEND outputs ${built}/${output})
endmacro()

# The front end takes most of the time, so one PTX file serves all architectures.
foreach(name kernels reshaped edited)
  set(lines)
  if(name STREQUAL "reshaped")
    set(lines -lineinfo)
  endif()
  nvcc_fixture(${name}.ptx ${sources}/${name}.cu -ptx -arch=compute_75 ${lines})
  foreach(arch sm_75 sm_86 sm_90 sm_100 sm_120)
    nvcc_fixture(${name}.${arch}.cubin ${built}/${name}.ptx -cubin -arch=${arch} ${lines})
  endforeach()
  nvcc_fixture(${name}.rdc.ptx ${sources}/${name}.cu -ptx -rdc=true -arch=compute_75 ${lines})
  foreach(arch sm_80 sm_90 sm_120)
    set(object ${name}.object_${arch}.cubin)
    nvcc_fixture(${object} ${built}/${name}.rdc.ptx -cubin -rdc=true -arch=${arch} ${lines})
    nvcc_fixture(${name}.linked_${arch}.cubin ${built}/${object} -dlink -cubin -arch=${arch} -cudadevrt none
                 -Xnvlink --suppress-stack-size-warning)
  endforeach()
  nvcc_fixture(${name}.debug.cubin ${sources}/${name}.cu -cubin -arch=sm_90 -G)
endforeach()
nvcc_fixture(kernels.sm_90a.cubin ${built}/kernels.ptx -cubin -arch=sm_90a)
nvcc_fixture(kernels.O0.cubin ${built}/kernels.ptx -cubin -arch=sm_90 -Xptxas -O0)
nvcc_fixture(kernels.O0_sm_87.cubin ${built}/kernels.ptx -cubin -arch=sm_87 -Xptxas -O0)
nvcc_fixture(kernels.capped.cubin ${built}/kernels.ptx -cubin -arch=sm_90 -maxrregcount=100)

add_custom_target(sass_fixtures DEPENDS ${outputs})
add_dependencies(sass_tests sass_fixtures)
target_compile_definitions(sass_tests PRIVATE CUWHY_SASS_FIXTURES="${built}")

cuwhy_tests(cli test_support cuwhy_investigate cuwhy_report dep::zlib)

add_library(interrupt_at_sync MODULE interrupt_at_sync.cpp)
add_dependencies(cli_tests interrupt_at_sync)
target_compile_definitions(cli_tests PRIVATE CUWHY_INTERRUPT_AT_SYNC="$<TARGET_FILE:interrupt_at_sync>")

set(source ${CMAKE_CURRENT_SOURCE_DIR}/solver.cu)
set(built ${CMAKE_CURRENT_BINARY_DIR}/binaries)
file(MAKE_DIRECTORY ${built})
set(outputs)

# solver_build(OUTPUT flag...)
macro(solver_build output)
  add_custom_command(OUTPUT ${built}/${output} COMMAND ${CUWHY_NVCC} -lineinfo ${ARGN} ${source} -o ${built}/${output}
                     DEPENDS ${source} VERBATIM)
  list(APPEND outputs ${built}/${output})
endmacro()

solver_build(old.fatbin -fatbin -arch=sm_90 -DAFTER=0)
solver_build(new.fatbin -fatbin -arch=sm_90 -DAFTER=1)
solver_build(unoptimised.fatbin -fatbin -arch=sm_90 -DAFTER=0 -Xptxas -O0)
solver_build(ptx.fatbin -fatbin -arch=compute_90 -code=compute_90 -DAFTER=0)
solver_build(old.cubin -cubin -arch=sm_90 -DAFTER=0)
solver_build(new.cubin -cubin -arch=sm_90 -DAFTER=1)

add_custom_target(cli_binaries DEPENDS ${outputs})
add_dependencies(cli_tests cli_binaries)
target_compile_definitions(cli_tests PRIVATE CUWHY_CMAKE="${CMAKE_COMMAND}" CUWHY_BUILD_DIR="${PROJECT_BINARY_DIR}")
target_compile_definitions(cli_tests PRIVATE CUWHY_NVCC="${CUWHY_NVCC}" CUWHY_SOLVER_BUILDS="${built}"
                                             CUWHY_NVDISASM="$<$<BOOL:${CUWHY_NVDISASM}>:${CUWHY_NVDISASM}>")

find_library(CUWHY_TOOLKIT_CUPTI cupti HINTS ${CUWHY_CUPTI_INCLUDE}/.. PATH_SUFFIXES lib64 lib)
target_compile_definitions(cli_tests PRIVATE
  CUWHY_TOOLKIT_CUPTI="$<$<BOOL:${CUWHY_TOOLKIT_CUPTI}>:${CUWHY_TOOLKIT_CUPTI}>")
add_dependencies(cli_tests manuals)

# The system's own Python, since that is where its packages install.
find_program(CUWHY_SYSTEM_PYTHON python3 HINTS /usr/bin)
add_test(NAME Schema.HoldsEachKindOfReport COMMAND ${CUWHY_SYSTEM_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/schema.py
                                                   $<TARGET_FILE:cuwhy_cli> ${built} $<TARGET_FILE:standin_app>)
set_tests_properties(Schema.HoldsEachKindOfReport PROPERTIES
  SKIP_RETURN_CODE 77 TIMEOUT 300
  ENVIRONMENT "LD_LIBRARY_PATH=$<TARGET_FILE_DIR:standin_driver>;XDG_CACHE_HOME=${CMAKE_CURRENT_BINARY_DIR}/cache")

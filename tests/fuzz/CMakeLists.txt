# To fuzz, in a build folder of its own:
#   cmake -B build-fuzz -G Ninja -DCMAKE_CXX_COMPILER=clang++-19 -DCUWHY_TESTS=ON -DCUWHY_FUZZ=ON
#   cmake --build build-fuzz --target fuzz
# An input that it finds goes into regressions/, where every build replays it.
option(CUWHY_FUZZ "Build the fuzzer with libFuzzer, ASan and UBSan (needs clang)" OFF)
set(CUWHY_FUZZ_SECONDS 180 CACHE STRING "How long the target 'fuzz' runs")

file(GLOB regressions CONFIGURE_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/regressions)  # empty if there is no such folder
set(seeds ${containers} ${regressions})
add_executable(binary_fuzzer binary_fuzzer.cpp)
target_link_libraries(binary_fuzzer PRIVATE cuwhy_sass)
add_dependencies(binary_fuzzer sass_fixtures)

if(NOT CUWHY_FUZZ)
  target_sources(binary_fuzzer PRIVATE replay.cpp)
  add_test(NAME Fuzz.ReplaysItsSeeds COMMAND binary_fuzzer ${seeds})
  set_tests_properties(Fuzz.ReplaysItsSeeds PROPERTIES TIMEOUT 300)
  return()
endif()

if(NOT CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  message(FATAL_ERROR "CUWHY_FUZZ needs libFuzzer. Configure a new folder with -DCMAKE_CXX_COMPILER=clang++-19.")
endif()
set(sanitizers -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all)
target_compile_options(cuwhy_base PUBLIC ${sanitizers} -O1 -gline-tables-only -D_GLIBCXX_ASSERTIONS)
target_link_options(cuwhy_base PUBLIC ${sanitizers})
target_link_options(binary_fuzzer PRIVATE -fsanitize=fuzzer)
add_custom_target(fuzz
  COMMAND ${CMAKE_COMMAND} -E make_directory corpus
  COMMAND binary_fuzzer -max_total_time=${CUWHY_FUZZ_SECONDS} -max_len=65536 -timeout=10 corpus ${seeds}
  USES_TERMINAL VERBATIM)

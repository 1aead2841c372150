find_package(GTest REQUIRED)
include(GoogleTest)

# cuwhy_tests(FOLDER library...) builds tests/FOLDER/*_test.cpp as one program.
function(cuwhy_tests folder)
  file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/tests/${folder}/*_test.cpp)
  add_executable(${folder}_tests ${sources})
  target_include_directories(${folder}_tests PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_compile_definitions(${folder}_tests PRIVATE CUWHY_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  target_compile_options(${folder}_tests PRIVATE -O0)  # halves the time to build them
  target_link_libraries(${folder}_tests PRIVATE ${ARGN} GTest::gmock GTest::gtest_main)
  gtest_discover_tests(${folder}_tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES PROPERTIES TIMEOUT 300)
endfunction()

add_subdirectory(sass)
add_subdirectory(code_diff)
add_subdirectory(standin)
add_subdirectory(support)
add_subdirectory(probe)
add_subdirectory(cli)
add_subdirectory(unit)
add_subdirectory(gpu)

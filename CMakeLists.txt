cmake_minimum_required(VERSION 3.22)
project(cuwhy VERSION 0.2.0 DESCRIPTION "Tells why a CUDA program got slower, or suspiciously faster" LANGUAGES CXX)

option(CUWHY_TESTS "Build the tests" OFF)
option(CUWHY_CUDA "Use the CUDA toolkit if there is one; without it cuwhy cannot measure" ON)
option(CUWHY_WERROR "Treat compiler warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# Headers dominate the time of both the compiler and clang-tidy, so each folder is compiled as one unit.
# The price: names in anonymous namespaces must be unique within a folder.
if(NOT DEFINED CMAKE_UNITY_BUILD)
  set(CMAKE_UNITY_BUILD ON)
endif()
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

add_compile_options(-Wall -Wextra -Wno-missing-field-initializers $<$<BOOL:${CUWHY_WERROR}>:-Werror>)

include(cmake/dependencies.cmake)
include(cmake/layers.cmake)
add_subdirectory(src)
include(cmake/install.cmake)

if(CUWHY_TESTS)
  if(NOT CUWHY_HAS_CUDA)
    message(FATAL_ERROR "The tests need the CUDA toolkit with CUPTI. Install it, or set CUDA_HOME.")
  endif()
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()

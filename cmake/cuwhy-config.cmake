# For projects that use cuwhy: find_package(cuwhy), or include this file.
#
#   cuwhy_add_check(NAME name [CONFIG file] [BASE revision] [BUILD command] [RUN command] [THRESHOLD percent]
#                   [STATIC] [BINARIES path...] [OPTIONS option...])
#
# adds `cuwhy check` as a test. It starts in the current source folder, where it finds cuwhy.toml, and leaves
# NAME.json, NAME.md and NAME.xml in the current build folder.
find_program(CUWHY_EXECUTABLE cuwhy HINTS ${CMAKE_CURRENT_LIST_DIR}/../../../bin)

function(cuwhy_add_check)
  cmake_parse_arguments(PARSE_ARGV 0 arg STATIC "NAME;CONFIG;BASE;BUILD;RUN;THRESHOLD" "BINARIES;OPTIONS")
  if(NOT DEFINED arg_NAME OR DEFINED arg_UNPARSED_ARGUMENTS OR DEFINED arg_KEYWORDS_MISSING_VALUES)
    message(FATAL_ERROR "cuwhy_add_check needs a NAME, a value after each keyword, and each command in quotes. "
                        "It stumbled on: ${arg_UNPARSED_ARGUMENTS} ${arg_KEYWORDS_MISSING_VALUES}")
  endif()
  if(NOT CUWHY_EXECUTABLE)
    message(FATAL_ERROR "cuwhy was not found. Put it in PATH, or set CUWHY_EXECUTABLE.")
  endif()

  set(options)
  foreach(keyword CONFIG BASE BUILD RUN THRESHOLD)
    if(DEFINED arg_${keyword})
      string(TOLOWER ${keyword} option)
      string(REPLACE ";" "$<SEMICOLON>" value "${arg_${keyword}}")  # a command stays one argument
      list(APPEND options --${option} "${value}")
    endif()
  endforeach()
  foreach(binary IN LISTS arg_BINARIES)
    list(APPEND options --binary "${binary}")
  endforeach()
  if(arg_STATIC)
    list(APPEND options --static)
  endif()

  set(report "${CMAKE_CURRENT_BINARY_DIR}/${arg_NAME}")
  add_test(NAME "${arg_NAME}" WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
           COMMAND "${CUWHY_EXECUTABLE}" check ${options} ${arg_OPTIONS}
                   --json "${report}.json" --markdown "${report}.md" --junit "${report}.xml")
  set_tests_properties("${arg_NAME}" PROPERTIES LABELS cuwhy)
  if(NOT arg_STATIC)
    # Another test on the GPU or the cores would be noise.
    set_tests_properties("${arg_NAME}" PROPERTIES RUN_SERIAL ON LABELS "cuwhy;gpu")
  endif()
endfunction()

add_executable(make_recording make_recording.cpp)
target_link_libraries(make_recording PRIVATE cuwhy_store)

set(environment CUWHY=$<TARGET_FILE:cuwhy_cli> MAKE_RECORDING=$<TARGET_FILE:make_recording> PYTHONDONTWRITEBYTECODE=1
                STANDIN_APP=$<TARGET_FILE:standin_app> STANDIN_LIBRARIES=$<TARGET_FILE_DIR:standin_driver>)
if(CUWHY_NVDISASM)
  list(APPEND environment CUWHY_NVDISASM=${CUWHY_NVDISASM} SOLVER_BUILDS=${PROJECT_BINARY_DIR}/tests/cli/binaries)
endif()

# Those that need Chromium, or Perfetto's trace processor, report as skipped without it.
foreach(suite outputs charts manual browser trace_processor)
  add_test(NAME html.${suite} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/${suite}_test.py)
  set_tests_properties(html.${suite} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600
    ENVIRONMENT "${environment};XDG_CACHE_HOME=${CMAKE_CURRENT_BINARY_DIR}/cache")
endforeach()

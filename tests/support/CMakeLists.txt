# What the tests that run the real cuwhy on the stand-in driver share.
add_library(test_support INTERFACE)
target_link_libraries(test_support INTERFACE cuwhy_store nlohmann_json::nlohmann_json)
target_compile_definitions(test_support INTERFACE
  CUWHY_BINARY="$<TARGET_FILE:cuwhy_cli>" CUWHY_PROBE_LIBRARY="$<TARGET_FILE:cuwhy_probe>"
  CUWHY_PROFILING_APP="$<TARGET_FILE:standin_profiling_app>" CUWHY_CHAIN_APP="$<TARGET_FILE:standin_chain_app>"
  CUWHY_KERNEL_APP="$<TARGET_FILE:standin_kernel_app>" CUWHY_STANDIN_APP="$<TARGET_FILE:standin_app>" CUWHY_STANDIN_LIBRARIES="$<TARGET_FILE_DIR:standin_driver>")
add_dependencies(test_support cuwhy_cli standin)

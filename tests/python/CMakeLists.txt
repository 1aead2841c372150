# cuwhy.compare on the stand-in driver, with NumPy's arrays and with those of a PyTorch without CUDA.
add_test(NAME Compare.Callables COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run ${CUWHY_SYSTEM_PYTHON})
set_tests_properties(Compare.Callables PROPERTIES
  SKIP_RETURN_CODE 77 TIMEOUT 300
  ENVIRONMENT "LD_LIBRARY_PATH=$<TARGET_FILE_DIR:standin_driver>;PYTHONPATH=${PROJECT_BINARY_DIR}/python:${PROJECT_SOURCE_DIR}/tests/standin;CUWHY_SOLVER_BUILDS=${PROJECT_BINARY_DIR}/tests/cli/binaries")

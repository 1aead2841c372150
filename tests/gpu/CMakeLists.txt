# These need a GPU, and report as skipped without one.
foreach(suite exam more libraries rewrites)
  add_test(NAME gpu.${suite} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/grade $<TARGET_FILE:cuwhy_cli> ${suite}
                                     ${CMAKE_CURRENT_BINARY_DIR}/${suite})
  set_tests_properties(gpu.${suite} PROPERTIES SKIP_RETURN_CODE 77 RUN_SERIAL ON TIMEOUT 1800 LABELS gpu)
endforeach()
add_test(NAME gpu.capture COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/capture.py $<TARGET_FILE:cuwhy_cli>
                                  ${CMAKE_CURRENT_BINARY_DIR}/capture)
set_tests_properties(gpu.capture PROPERTIES SKIP_RETURN_CODE 77 RUN_SERIAL ON TIMEOUT 600 LABELS gpu)
add_test(NAME gpu.survival COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/survival.py $<TARGET_FILE:cuwhy_cli>
                                   ${CMAKE_CURRENT_BINARY_DIR}/survival)
set_tests_properties(gpu.survival PROPERTIES SKIP_RETURN_CODE 77 RUN_SERIAL ON TIMEOUT 600 LABELS gpu)
add_test(NAME gpu.ranks COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/ranks.py $<TARGET_FILE:cuwhy_cli>
                                ${CMAKE_CURRENT_BINARY_DIR}/ranks.cuwhy)
set_tests_properties(gpu.ranks PROPERTIES SKIP_RETURN_CODE 77 RUN_SERIAL ON TIMEOUT 600 LABELS gpu)
add_test(NAME gpu.history COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/history.py $<TARGET_FILE:cuwhy_cli>
                                  ${CMAKE_CURRENT_BINARY_DIR}/history)
set_tests_properties(gpu.history PROPERTIES SKIP_RETURN_CODE 77 RUN_SERIAL ON TIMEOUT 1800 LABELS gpu)
add_test(NAME gpu.interventions COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/interventions.py $<TARGET_FILE:cuwhy_cli>
                                        ${CMAKE_CURRENT_BINARY_DIR}/interventions)
set_tests_properties(gpu.interventions PROPERTIES SKIP_RETURN_CODE 77 RUN_SERIAL ON TIMEOUT 600 LABELS gpu)
add_test(NAME gpu.compare COMMAND sh -c "nvidia-smi >/dev/null && python3 -c 'import pytest, triton' || exit 77
                                         exec python3 -m pytest -s $0" ${CMAKE_CURRENT_SOURCE_DIR}/compare_test.py)
set_tests_properties(gpu.compare PROPERTIES SKIP_RETURN_CODE 77 RUN_SERIAL ON TIMEOUT 600 LABELS gpu
                                            ENVIRONMENT PYTHONPATH=${PROJECT_BINARY_DIR}/python)

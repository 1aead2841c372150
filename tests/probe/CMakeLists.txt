cuwhy_tests(probe test_support dep::elf)
target_compile_definitions(probe_tests PRIVATE CUWHY_TEST_CUBIN="${PROJECT_SOURCE_DIR}/tests/sass/fixtures/cuda12/kernels.sm_70.cubin.gz")

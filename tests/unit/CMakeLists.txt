find_path(RAPIDCHECK_INCLUDE rapidcheck.h REQUIRED)
find_library(RAPIDCHECK_LIBRARY rapidcheck REQUIRED)
cuwhy_tests(unit cuwhy_explain cuwhy_store cuwhy_report nlohmann_json::nlohmann_json ${RAPIDCHECK_LIBRARY})

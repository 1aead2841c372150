find_path(RAPIDCHECK_INCLUDE rapidcheck.h REQUIRED)
find_library(RAPIDCHECK_LIBRARY rapidcheck REQUIRED)
cuwhy_tests(unit cuwhy_investigate cuwhy_report nlohmann_json::nlohmann_json ${RAPIDCHECK_LIBRARY})

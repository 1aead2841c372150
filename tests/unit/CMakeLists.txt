find_path(RAPIDCHECK_INCLUDE rapidcheck.h REQUIRED)
find_library(RAPIDCHECK_LIBRARY rapidcheck REQUIRED)
cuwhy_tests(unit cuwhy_investigate cuwhy_report nlohmann_json::nlohmann_json ${RAPIDCHECK_LIBRARY})

# cuwhy-replay is a program, so what the tests need of it is built again.
set(replay ${PROJECT_SOURCE_DIR}/src/replay)
add_library(replay_comparing OBJECT ${replay}/difference.cpp ${replay}/floats.cpp ${replay}/stretch/words.cpp)
target_include_directories(replay_comparing PUBLIC ${PROJECT_BINARY_DIR}/layers/replay/src)
target_link_libraries(replay_comparing PUBLIC cuwhy_base cuwhy_wire nlohmann_json::nlohmann_json)
set_target_properties(replay_comparing PROPERTIES EXPORT_COMPILE_COMMANDS OFF)  # it is linted once
target_link_libraries(unit_tests PRIVATE replay_comparing)

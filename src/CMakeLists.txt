# Evidence flows one way: measure, store, explain, present. docs/architecture.md says what each layer does.
cuwhy_layer(base LINKS dep::lz4 dep::sqlite dep::zlib dep::zstd Threads::Threads)
target_link_libraries(cuwhy_base PUBLIC fmt::fmt-header-only)

# The probe links it too, so it uses only what base's headers define.
cuwhy_layer(wire USES base LINKS dep::zstd)
set_target_properties(cuwhy_wire PROPERTIES POSITION_INDEPENDENT_CODE ON)
cuwhy_layer(model USES base)
cuwhy_layer(stats USES base)
cuwhy_layer(sass USES base model LINKS dep::cuda_headers dep::elf dep::xxhash)
cuwhy_layer(store USES base model wire LINKS dep::dw dep::simdjson nlohmann_json::nlohmann_json)
cuwhy_layer(import USES base model LINKS dep::icu dep::simdjson dep::cupti_names)
cuwhy_layer(explain USES base model stats)
cuwhy_layer(report USES base model LINKS dep::zlib nlohmann_json::nlohmann_json)
file(GLOB page_styles CONFIGURE_DEPENDS report/page/*.css)
file(GLOB page_scripts CONFIGURE_DEPENDS report/page/*.js)
cuwhy_embed(cuwhy_report page_frame ${CMAKE_CURRENT_SOURCE_DIR}/report/page/page.html)
cuwhy_embed(cuwhy_report page_style ${page_styles})
cuwhy_embed(cuwhy_report page_script ${page_scripts})
cuwhy_layer(run USES sass store LINKS ${CMAKE_DL_LIBS})
cuwhy_layer(investigate USES explain import run)
cuwhy_embed(cuwhy_investigate repro_source ${CMAKE_CURRENT_SOURCE_DIR}/investigate/repro/repro.cu)
cuwhy_embed(cuwhy_investigate repro_makefile ${CMAKE_CURRENT_SOURCE_DIR}/investigate/repro/Makefile)
cuwhy_layer(workflows USES investigate LINKS dep::toml)

cuwhy_layer(cli TYPE EXECUTABLE USES investigate report workflows LINKS CLI11::CLI11 dep::jemalloc)
set_target_properties(cuwhy_cli PROPERTIES OUTPUT_NAME cuwhy RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
target_compile_definitions(cuwhy_cli PRIVATE CUWHY_VERSION="${PROJECT_VERSION}")
target_link_options(cuwhy_cli PRIVATE -static-libstdc++ -static-libgcc)

# The package looks for bin/cuwhy above itself, so PYTHONPATH=build/python serves a build.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/python)
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/python/cuwhy ${PROJECT_BINARY_DIR}/python/cuwhy SYMBOLIC)

if(NOT CUWHY_HAS_CUDA)
  target_compile_definitions(cuwhy_sass PRIVATE CUWHY_WITHOUT_CUDA)
  return()
endif()

cuwhy_layer(probe TYPE MODULE USES wire LINKS dep::cuda_headers Threads::Threads ${CMAKE_DL_LIBS} rt)
set_target_properties(cuwhy_probe PROPERTIES
  CXX_VISIBILITY_PRESET hidden LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/probe/exports.map)
target_compile_options(cuwhy_probe PRIVATE -fno-plt)
target_link_options(cuwhy_probe PRIVATE -static-libstdc++ -static-libgcc
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/probe/exports.map,--no-undefined,-z,nodelete,-z,now)

cuwhy_layer(replay TYPE EXECUTABLE USES base wire LINKS dep::cuda_headers nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
set_target_properties(cuwhy_replay PROPERTIES OUTPUT_NAME cuwhy-replay RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
target_compile_options(cuwhy_replay PRIVATE $<$<CONFIG:Release>:-O3>)  # its time goes into loops over whole arrays
target_link_options(cuwhy_replay PRIVATE -static-libstdc++ -static-libgcc)

cuwhy_layer(preload TYPE MODULE USES wire)
set_target_properties(cuwhy_preload PROPERTIES OUTPUT_NAME cuwhy_settings LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
target_link_options(cuwhy_preload PRIVATE LINKER:--as-needed)
add_dependencies(cuwhy_cli cuwhy_probe cuwhy_replay cuwhy_preload)

# cuwhy_layer(NAME [USES layer...] [LINKS library...] [TYPE type]) builds the folder src/NAME.
#
# A layer sees only the headers of the layers that it uses: each layer's include path is a folder that holds one
# link, to its own sources. An #include that crosses the architecture therefore fails to compile.
function(cuwhy_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "TYPE" "USES;LINKS")
  set(folder ${PROJECT_SOURCE_DIR}/src/${name})
  set(view ${PROJECT_BINARY_DIR}/layers/${name}/src)
  file(MAKE_DIRECTORY ${view})
  file(CREATE_LINK ${folder} ${view}/${name} SYMBOLIC)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  list(TRANSFORM arg_USES PREPEND cuwhy_)

  if(NOT sources)
    add_library(cuwhy_${name} INTERFACE)
    target_include_directories(cuwhy_${name} INTERFACE ${view})
    target_link_libraries(cuwhy_${name} INTERFACE ${arg_USES})
    return()
  elseif(arg_TYPE STREQUAL "EXECUTABLE")
    add_executable(cuwhy_${name} ${sources})
  elseif(arg_TYPE)
    add_library(cuwhy_${name} ${arg_TYPE} ${sources})
  else()
    add_library(cuwhy_${name} STATIC ${sources})
  endif()
  target_include_directories(cuwhy_${name} PUBLIC ${view})
  target_link_libraries(cuwhy_${name} PUBLIC ${arg_USES} PRIVATE ${arg_LINKS})
endfunction()

# cuwhy_embed(TARGET NAME FILE) lets the target write `#include "NAME.inc"` for the file's text as a string literal.
function(cuwhy_embed target name file)
  set(folder ${PROJECT_BINARY_DIR}/embedded)
  file(READ ${file} text)
  file(CONFIGURE OUTPUT ${folder}/${name}.inc CONTENT "R\"embedded(@text@)embedded\"\n" @ONLY)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  target_include_directories(${target} PRIVATE ${folder})
endfunction()

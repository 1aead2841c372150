# cuwhy finds its parts relative to itself, so the installed tree can be moved.
# They are not below lib, which `pip install --target` leaves out.
set(private libexec/cuwhy)
install(TARGETS cuwhy_cli RUNTIME DESTINATION bin)
# One path serves the build tree too. CMake would pad a separate one with empty entries, which mean the current folder.
set_target_properties(cuwhy_cli PROPERTIES
  INSTALL_RPATH "$ORIGIN/../${private};$ORIGIN/../lib" BUILD_WITH_INSTALL_RPATH ON)
if(CUWHY_HAS_CUDA)
  install(TARGETS cuwhy_probe cuwhy_replay cuwhy_preload LIBRARY DESTINATION ${private} RUNTIME DESTINATION ${private})
endif()
if(NOT CUWHY_simdjson_LIBRARY MATCHES "\\.a$")
  # Under the name that the loader asks for, since a wheel holds no links.
  file(READ_SYMLINK ${CUWHY_simdjson_LIBRARY} soname)
  get_filename_component(soname ${soname} NAME)
  string(REGEX MATCH "^.*\\.so\\.[0-9]+" soname ${soname})
  file(REAL_PATH ${CUWHY_simdjson_LIBRARY} library)
  install(FILES ${library} DESTINATION ${private} RENAME ${soname})
endif()
# The copy that `make` fetched, if it did. NVIDIA's licence keeps it out of packages, which take only the default component.
install(PROGRAMS ${PROJECT_BINARY_DIR}/nvidia/cu13/bin/nvdisasm DESTINATION ${private} COMPONENT fetched OPTIONAL)

# cuwhy writes these itself, from the definitions behind --help.
set(manuals man:man/man1/cuwhy.1 bash:bash-completion/completions/cuwhy zsh:zsh/site-functions/_cuwhy
            fish:fish/vendor_completions.d/cuwhy.fish)
foreach(manual IN LISTS manuals)
  string(REGEX MATCH "(.*):(.*)/(.*)" matched ${manual})
  set(written ${PROJECT_BINARY_DIR}/generated/${CMAKE_MATCH_3})
  add_custom_command(OUTPUT ${written} COMMAND cuwhy_cli manual ${CMAKE_MATCH_1} -o ${written} DEPENDS cuwhy_cli VERBATIM)
  install(FILES ${written} DESTINATION share/${CMAKE_MATCH_2})
  list(APPEND written_manuals ${written})
endforeach()
add_custom_target(manuals ALL DEPENDS ${written_manuals})
install(FILES cmake/cuwhy-config.cmake DESTINATION share/cmake/cuwhy)
install(FILES LICENSE README.md CHANGELOG.md DESTINATION share/doc/cuwhy)
install(DIRECTORY docs DESTINATION share/doc/cuwhy)

set(CPACK_GENERATOR TGZ DEB)
set(CPACK_INSTALL_CMAKE_PROJECTS ${PROJECT_BINARY_DIR} cuwhy Unspecified /)
set(CPACK_PACKAGE_FILE_NAME cuwhy-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_CONTACT "The cuwhy project")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
include(CPack)

# Installing and packaging; see docs/install.md. Each way of shipping is a set of install components:
#
#   program    the binary, man page, completions and licence    cmake --install, and every package
#   notices    licences of the code compiled into the binary    every package
#   libraries  the shared libraries it loads, and their notices  the tarball and the npm tarball
#   npm        package.json                                      the npm tarball

include(GNUInstallDirs)
set(packaging ${PROJECT_SOURCE_DIR}/cmake/packaging)

# A cross-compiled binary cannot be run to write its own manual.
if(CMAKE_CROSSCOMPILING)
  install(TARGETS sandcast)
  return()
endif()

# Carried libraries lie in lib/sandcast. Where that folder is absent, the system's are used.
set_target_properties(sandcast PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
if(NOT APPLE)
  # Else CMake reserves the room with empty entries, which load libraries from the current folder: the project, which
  # sandboxed commands can write.
  set_target_properties(sandcast PROPERTIES INSTALL_RPATH "$ORIGIN/../lib/sandcast" BUILD_WITH_INSTALL_RPATH ON)
  # Unlike RUNPATH, the older RPATH also serves the libraries' own dependencies.
  target_link_options(sandcast PRIVATE LINKER:--disable-new-dtags)
endif()
install(TARGETS sandcast COMPONENT program)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR} RENAME copyright COMPONENT program)

add_custom_target(manual ALL)
function(install_generated kind folder name)
  set(file ${PROJECT_BINARY_DIR}/manual/${name})
  add_custom_command(
    OUTPUT ${file}
    COMMAND ${CMAKE_COMMAND} -E make_directory ${PROJECT_BINARY_DIR}/manual
    COMMAND sandcast --generate ${kind} > ${file}
    DEPENDS sandcast)
  target_sources(manual PRIVATE ${file})
  install(FILES ${file} DESTINATION ${folder} COMPONENT program)
endfunction()
install_generated(man ${CMAKE_INSTALL_MANDIR}/man1 sandcast.1)
install_generated(bash ${CMAKE_INSTALL_DATADIR}/bash-completion/completions sandcast)
install_generated(zsh ${CMAKE_INSTALL_DATADIR}/zsh/site-functions _sandcast)
install_generated(fish ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d sandcast.fish)

set(notices ${CMAKE_INSTALL_DOCDIR}/third-party)
foreach(name tree-sitter tree-sitter-bash)
  install(FILES ${PROJECT_BINARY_DIR}/deps/${name}/package/LICENSE
          DESTINATION ${notices}/${name} COMPONENT notices EXCLUDE_FROM_ALL)
endforeach()
install(FILES ${PROJECT_BINARY_DIR}/deps/tree-sitter/package/vendor/tree-sitter/lib/src/unicode/LICENSE
        DESTINATION ${notices}/icu COMPONENT notices EXCLUDE_FROM_ALL)
install(CODE "include(\"${packaging}/Carry.cmake\")
  install_notices(\"${notices}\" \"${CLI11_CONFIG}\" \"${nlohmann_json_CONFIG}\" \"${tomlplusplus_CONFIG}\"
                  \"${ASIO_INCLUDE_DIR}/asio.hpp\" \"${BEAST_INCLUDE_DIR}/boost/beast.hpp\")" COMPONENT notices EXCLUDE_FROM_ALL)
install(CODE "include(\"${packaging}/Carry.cmake\")
  install_libraries(\"$<TARGET_FILE:sandcast>\" \"${CMAKE_INSTALL_BINDIR}/sandcast\" \"${notices}\")"
        COMPONENT libraries EXCLUDE_FROM_ALL)

string(TOLOWER ${CMAKE_SYSTEM_NAME} npm_os)
string(REGEX REPLACE "^(x86_64|amd64)$" x64 npm_cpu ${CMAKE_SYSTEM_PROCESSOR})
string(REPLACE aarch64 arm64 npm_cpu ${npm_cpu})
configure_file(${packaging}/package.json.in npm/package.json @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/npm/package.json DESTINATION . COMPONENT npm EXCLUDE_FROM_ALL)

set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
set(CPACK_PACKAGE_FILE_NAME sandcast-${PROJECT_VERSION}-${npm_os}-${npm_cpu})
set(CPACK_PACKAGE_CONTACT "The sandcast authors" CACHE STRING "The maintainer that the .deb names")
set(CPACK_PACKAGE_DESCRIPTION
    "sandcast learns a sandbox policy from the shell calls in a coding agent's logs,
forecasts what that policy breaks, writes it to the agent's own config, and
proves the forecast in a real sandbox.")
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_PROJECT_CONFIG_FILE ${packaging}/Components.cmake)
set(CPACK_SANDCAST_BUILD ${PROJECT_BINARY_DIR})
set(CPACK_GENERATOR TGZ)
find_program(DPKG_SHLIBDEPS dpkg-shlibdeps)
if(DPKG_SHLIBDEPS AND NOT APPLE)
  list(APPEND CPACK_GENERATOR DEB)
endif()
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "git, libcurl4 | libcurl3-gnutls, libssl3")
include(CPack)

add_custom_target(
  npm-package
  COMMAND ${CMAKE_COMMAND} -DBUILD=${PROJECT_BINARY_DIR} -DOUTPUT=${CPACK_PACKAGE_DIRECTORY} -P ${packaging}/Npm.cmake
  VERBATIM)
add_dependencies(npm-package manual)

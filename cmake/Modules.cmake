# sandcast_module(NAME [LINKS public...] [PRIVATE private...] [EMBED folder])
# builds src/NAME as the library sandcast_NAME. Sources in a linux/ or macos/ subfolder build on that system only.
# EMBED compiles a folder's files in, as sandcast::embedded::NAME_files() (see src/base/embedded.hpp).
function(sandcast_module name)
  cmake_parse_arguments(arg "" "EMBED" "LINKS;PRIVATE" ${ARGN})
  sandcast_sources(sources ${PROJECT_SOURCE_DIR}/src/${name})
  if(arg_EMBED)
    file(GLOB data CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${arg_EMBED}/*)
    set(generated ${PROJECT_BINARY_DIR}/generated/${name}_files.cpp)
    add_custom_command(
      OUTPUT ${generated}
      COMMAND ${CMAKE_COMMAND} -DNAME=${name} -DFOLDER=${PROJECT_SOURCE_DIR}/${arg_EMBED} -DOUTPUT=${generated}
              -P ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake
      DEPENDS ${data} ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake)
    set_source_files_properties(${generated} PROPERTIES COMPILE_OPTIONS -Wno-overlength-strings)
    list(APPEND sources ${generated})
  endif()
  if(NOT sources)
    add_library(sandcast_${name} INTERFACE)
    target_link_libraries(sandcast_${name} INTERFACE ${arg_LINKS})
    return()
  endif()
  add_library(sandcast_${name} STATIC ${sources})
  sandcast_unify(sandcast_${name})
  target_include_directories(sandcast_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(sandcast_${name} PUBLIC ${arg_LINKS} PRIVATE ${arg_PRIVATE})
  set_property(GLOBAL APPEND PROPERTY sandcast_modules ${name})
  set_property(GLOBAL PROPERTY sandcast_${name}_private ${arg_PRIVATE})
endfunction()

function(sandcast_sources result folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${folder} ${folder}/*.cpp)
  if(APPLE)
    list(FILTER sources EXCLUDE REGEX "(^|/)linux/")
  else()
    list(FILTER sources EXCLUDE REGEX "(^|/)macos/")
  endif()
  list(TRANSFORM sources PREPEND ${folder}/)
  set(${result} ${sources} PARENT_SCOPE)
endfunction()

# Compiling a dozen files as one shares the parsing and instantiation of the standard library, which is most of the
# cost of building and of linting. In return, file-local names must be unique within a module.
function(sandcast_unify target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${SANDCAST_UNITY} UNITY_BUILD_BATCH_SIZE 16)
  if(SANDCAST_SANITIZE)
    set_target_properties(${target} PROPERTIES UNITY_BUILD_BATCH_SIZE 0) # the whole module: these builds are cold
  endif()
endfunction()

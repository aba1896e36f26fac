# tree-sitter and its bash grammar, fetched with `npm pack` and checked by hash. Distributions ship a runtime that
# is too old for this grammar. For an offline build, put both .tgz files in the folder SANDCAST_DOWNLOADS names.

if(DEFINED ENV{XDG_CACHE_HOME})
  set(default_downloads $ENV{XDG_CACHE_HOME}/sandcast-build)
else()
  set(default_downloads $ENV{HOME}/.cache/sandcast-build)
endif()
set(SANDCAST_DOWNLOADS ${default_downloads} CACHE PATH "Where the tree-sitter archives are kept")

function(unpack_npm_package name version sha256)
  set(archive ${SANDCAST_DOWNLOADS}/${name}-${version}.tgz)
  set(folder ${PROJECT_BINARY_DIR}/deps/${name})
  if(EXISTS ${folder}/${sha256})
    return()
  endif()
  if(NOT EXISTS ${archive})
    file(MAKE_DIRECTORY ${SANDCAST_DOWNLOADS})
    message(STATUS "Fetching ${name}@${version} with npm")
    execute_process(COMMAND npm pack --silent --ignore-scripts ${name}@${version}
                    WORKING_DIRECTORY ${SANDCAST_DOWNLOADS} RESULT_VARIABLE status OUTPUT_QUIET)
    if(NOT status EQUAL 0)
      message(FATAL_ERROR "`npm pack ${name}@${version}` failed (${status}). Install npm, or put the file at ${archive}.")
    endif()
  endif()
  file(SHA256 ${archive} actual)
  if(NOT actual STREQUAL sha256)
    message(FATAL_ERROR "${archive} has SHA-256 ${actual}, not ${sha256}. Delete it and configure again.")
  endif()
  file(ARCHIVE_EXTRACT INPUT ${archive} DESTINATION ${folder})
  file(TOUCH ${folder}/${sha256})
endfunction()

unpack_npm_package(tree-sitter 0.25.1 07aeba8dd71630e7e72b2d4ca3bd2680c3471824100cc5ebff44e78a6ed0b6d3)
unpack_npm_package(tree-sitter-bash 0.25.1 d4b2819508ea97cb8953fff7e304a610d443007bd395c8f03a15de9a8ae4a6f9)
set(runtime ${PROJECT_BINARY_DIR}/deps/tree-sitter/package/vendor/tree-sitter/lib)
set(grammar ${PROJECT_BINARY_DIR}/deps/tree-sitter-bash/package/src)

# The scanner hands whole code points to isdigit, which then reads outside its table.
file(READ ${grammar}/scanner.c scanner)
string(REPLACE "isdigit(" "iswdigit(" scanner "${scanner}")
file(WRITE ${grammar}/scanner_patched.c.new "${scanner}")
file(COPY_FILE ${grammar}/scanner_patched.c.new ${grammar}/scanner_patched.c ONLY_IF_DIFFERENT)

add_library(tree_sitter_bash STATIC ${runtime}/src/lib.c ${grammar}/parser.c ${grammar}/scanner_patched.c)
target_include_directories(tree_sitter_bash SYSTEM PUBLIC ${runtime}/include PRIVATE ${runtime}/src)
target_compile_definitions(tree_sitter_bash PRIVATE _DEFAULT_SOURCE)
target_compile_options(tree_sitter_bash PRIVATE -O2 -w)
if(SANDCAST_SANITIZE)
  # Optimising the instrumented lexer, one huge function, takes most of a minute.
  set_source_files_properties(${grammar}/parser.c PROPERTIES COMPILE_OPTIONS -O0)
endif()

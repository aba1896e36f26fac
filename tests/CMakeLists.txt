find_package(doctest REQUIRED)
find_package(rapidcheck REQUIRED HINTS ${SANDCAST_DOWNLOADS}/prefix)
find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter)

sandcast_sources(support ${CMAKE_CURRENT_SOURCE_DIR}/support)
add_library(test_support OBJECT ${support})
target_include_directories(test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(test_support PUBLIC doctest::doctest rapidcheck sandcast_model)
target_compile_definitions(test_support PUBLIC DOCTEST_CONFIG_SUPER_FAST_ASSERTS)
# Optimising test code costs minutes of build time and saves none of run time.
target_compile_options(test_support PUBLIC -O0)

# tests/NAME holds the unit tests of src/NAME.
get_property(modules GLOBAL PROPERTY sandcast_modules)
foreach(module IN LISTS modules)
  sandcast_sources(sources ${CMAKE_CURRENT_SOURCE_DIR}/${module})
  if(sources)
    get_property(private GLOBAL PROPERTY sandcast_${module}_private)
    add_executable(test_${module} ${sources})
    sandcast_unify(test_${module})
    target_link_libraries(test_${module} PRIVATE test_support sandcast_${module} ${private})
    add_test(NAME unit.${module} COMMAND test_${module} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
    set_tests_properties(unit.${module} PROPERTIES LABELS unit TIMEOUT 300 ENVIRONMENT RC_PARAMS=seed=1)
  endif()
endforeach()

add_subdirectory(fuzz)
add_subdirectory(oracle)

# The sandbox is tested against the judge, under real guards.
target_link_libraries(test_sandbox PRIVATE sandcast_policy sandcast_replay sandcast_targets)

# tests/e2e drives the built binary.
file(GLOB scripts CONFIGURE_DEPENDS e2e/test_*.py)
foreach(script IN LISTS scripts)
  get_filename_component(module ${script} NAME_WE)
  string(REPLACE "test_" "e2e." name ${module})
  add_test(NAME ${name} COMMAND Python3::Interpreter -B -m unittest -v ${module}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/e2e)
  set_tests_properties(${name} PROPERTIES LABELS e2e TIMEOUT 600 ENVIRONMENT SANDCAST_BUILD=${PROJECT_BINARY_DIR})
endforeach()
# Codex makes and removes placeholders in /tmp, which sessions that run at once would take from each other.
set_tests_properties(e2e.clients e2e.verify PROPERTIES RESOURCE_LOCK codex)

# The demo and the forecasts once more, as a Mac would see them.
if(NOT APPLE AND NOT SANDCAST_SANITIZE)
  add_executable(sandcast_as_macos ${PROJECT_SOURCE_DIR}/src/main.cpp macos/platform.cpp)
  target_link_libraries(sandcast_as_macos PRIVATE sandcast_cli)
  set_target_properties(sandcast_as_macos PROPERTIES OUTPUT_NAME sandcast
                                                     RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/as-macos)
  foreach(name macos demo predict cases export apply audit check first_run)
    add_test(NAME macos.${name} COMMAND ${PROJECT_SOURCE_DIR}/ci/as-macos ${Python3_EXECUTABLE} -B -m unittest -v test_${name}
             WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/e2e)
    set_tests_properties(macos.${name} PROPERTIES LABELS e2e TIMEOUT 600 SKIP_RETURN_CODE 77
                                                  ENVIRONMENT SANDCAST_BUILD=${PROJECT_BINARY_DIR})
  endforeach()
endif()

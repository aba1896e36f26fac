# System libraries. ci/setup installs them.

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(fmt REQUIRED)
find_package(simdjson REQUIRED)
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(tomlplusplus REQUIRED)
pkg_check_modules(zstd REQUIRED IMPORTED_TARGET libzstd)
pkg_check_modules(yaml REQUIRED IMPORTED_TARGET yaml-0.1)

add_library(json INTERFACE)
target_link_libraries(json INTERFACE nlohmann_json::nlohmann_json)

add_library(toml INTERFACE)
target_link_libraries(toml INTERFACE tomlplusplus::tomlplusplus)

find_path(ASIO_INCLUDE_DIR asio.hpp REQUIRED)
add_library(asio INTERFACE)
target_include_directories(asio SYSTEM INTERFACE ${ASIO_INCLUDE_DIR})
target_compile_definitions(asio INTERFACE ASIO_STANDALONE ASIO_NO_DEPRECATED)

add_library(seccomp INTERFACE)
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  pkg_check_modules(libseccomp REQUIRED IMPORTED_TARGET libseccomp)
  target_link_libraries(seccomp INTERFACE PkgConfig::libseccomp)
endif()

find_path(BEAST_INCLUDE_DIR boost/beast/http/basic_parser.hpp REQUIRED)
add_library(beast INTERFACE)
target_include_directories(beast SYSTEM INTERFACE ${BEAST_INCLUDE_DIR})

# Only their headers: see src/net/shared_library.hpp.
add_library(loaded_libraries INTERFACE)
target_link_libraries(loaded_libraries INTERFACE ${CMAKE_DL_LIBS})
find_path(CURL_INCLUDE_DIR curl/curl.h REQUIRED)
target_include_directories(loaded_libraries SYSTEM INTERFACE ${CURL_INCLUDE_DIR})
if(NOT APPLE)
  find_path(OPENSSL_INCLUDE_DIR openssl/ssl.h REQUIRED)
  target_include_directories(loaded_libraries SYSTEM INTERFACE ${OPENSSL_INCLUDE_DIR})
endif()

cmake_minimum_required(VERSION 3.25)

file(READ package.json package_json)
string(JSON package_version GET "${package_json}" version)
project(weft VERSION ${package_version} LANGUAGES CXX)

option(WEFT_BUILD_TESTS "Build the C++ tests" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

# Descriptors are written with designated initializers that leave fields at their defaults.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers)
if(EMSCRIPTEN)
  add_compile_options(-fwasm-exceptions -msimd128)
  add_link_options(-fwasm-exceptions -msimd128)
endif()

# Gives a header-only package an include directory of its own. The prefix that it came in may also hold native
# system headers, which must stay out of the Emscripten build.
function(weft_use_headers target header)
  cmake_path(GET header PARENT_PATH package)
  find_path(WEFT_${package}_DIR ${header} HINTS ${ARGN} PATH_SUFFIXES include NO_CMAKE_FIND_ROOT_PATH REQUIRED)
  set(packages ${PROJECT_BINARY_DIR}/packages)
  file(COPY ${WEFT_${package}_DIR}/${package} DESTINATION ${packages})
  target_include_directories(${target} SYSTEM INTERFACE ${packages})
endfunction()

add_subdirectory(core)
if(EMSCRIPTEN)
  add_subdirectory(wasm)
endif()
if(WEFT_BUILD_TESTS)
  add_subdirectory(tests)
endif()

if(EMSCRIPTEN)
  # GoogleTest's binary packages are native, so it is compiled here. The toolchain sets
  # FETCHCONTENT_SOURCE_DIR_GOOGLETEST where it can have these sources without the download.
  include(FetchContent)
  FetchContent_Declare(
    googletest
    URL https://github.com/google/googletest/archive/refs/tags/release-1.12.1.tar.gz
    URL_HASH SHA256=81964fe578e9bd7c94dfdb09c8e4d6e6759e19967e397dbea48d1c10e45d0df2
    # A folder with no CMakeLists.txt, since its own sets warning flags that this compiler would trip.
    SOURCE_SUBDIR googletest/src)
  FetchContent_MakeAvailable(googletest)
  set(gtest ${googletest_SOURCE_DIR}/googletest)
  add_library(weft_gtest STATIC ${gtest}/src/gtest-all.cc ${gtest}/src/gtest_main.cc)
  target_include_directories(weft_gtest SYSTEM PUBLIC ${gtest}/include PRIVATE ${gtest})
  target_compile_options(weft_gtest PRIVATE -w)
  # For clang-tidy.
  file(COPY ${gtest}/include/gtest DESTINATION ${PROJECT_BINARY_DIR}/wasm-packages)

  file(GLOB_RECURSE sources CONFIGURE_DEPENDS kernels/*.cpp)
  add_executable(kernel_tests ${sources})
  set_target_properties(kernel_tests PROPERTIES SUFFIX .cjs)
  target_include_directories(kernel_tests PRIVATE kernels core)
  target_link_libraries(kernel_tests PRIVATE weft_wasm_host weft_gtest)
  target_precompile_headers(kernel_tests PRIVATE <gtest/gtest.h> <random>)
  target_link_options(kernel_tests PRIVATE -sENVIRONMENT=node -sEXIT_RUNTIME)

  file(GLOB sources CONFIGURE_DEPENDS random/*.cpp)
  add_executable(random_networks ${sources} kernels/dice.cpp kernels/guarded_backend.cpp)
  set_target_properties(random_networks PROPERTIES SUFFIX .cjs)
  target_include_directories(random_networks PRIVATE kernels)
  target_link_libraries(random_networks PRIVATE weft_wasm_host)
  target_link_options(random_networks PRIVATE -sENVIRONMENT=node -sEXIT_RUNTIME)
else()
  find_package(GTest REQUIRED)

  file(GLOB_RECURSE sources CONFIGURE_DEPENDS core/*.cpp)
  add_executable(core_tests ${sources})
  target_include_directories(core_tests PRIVATE core)
  target_link_libraries(core_tests PRIVATE weft_gpu weft weft_internals GTest::gtest_main)
  target_precompile_headers(core_tests PRIVATE <gtest/gtest.h> <random>)

  if(CMAKE_CXX_FLAGS MATCHES fuzzer-no-link)
    file(GLOB sources CONFIGURE_DEPENDS fuzz/*.cpp)
    add_executable(fuzzer ${sources})
    target_link_libraries(fuzzer PRIVATE weft weft_internals)
    target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
  endif()
endif()

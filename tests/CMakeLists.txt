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

  add_library(test_support OBJECT kernels/dice.cpp kernels/guarded_backend.cpp)
  target_include_directories(test_support PUBLIC kernels ../wasm)
  target_link_libraries(test_support PUBLIC weft weft_internals)

  # These cases are compiled once, for two programs each: one tests CpuAcc, and the other GpuAcc.
  set(cpu_only kernels/on_cpu.cpp kernels/library_test.cpp kernels/limits_test.cpp random/on_cpu.cpp
               random/as_files.cpp)
  foreach(folder kernels random)
    file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${folder}/*.cpp)
    list(REMOVE_ITEM sources ${cpu_only} kernels/dice.cpp kernels/guarded_backend.cpp)
    add_library(${folder}_cases OBJECT ${sources})
    target_include_directories(${folder}_cases PUBLIC ${folder})
    target_link_libraries(${folder}_cases PUBLIC test_support)
  endforeach()
  target_link_libraries(kernels_cases PUBLIC weft_gtest)
  target_precompile_headers(kernels_cases PRIVATE <gtest/gtest.h> <random>)

  function(weft_add_test_program name cases)
    add_executable(${name} ${ARGN})
    target_link_libraries(${name} PRIVATE ${cases} test_support weft_wasm_host)
    target_link_options(${name} PRIVATE -sEXIT_RUNTIME)
  endfunction()

  list(FILTER cpu_only INCLUDE REGEX ^kernels/)
  weft_add_test_program(kernel_tests kernels_cases ${cpu_only})
  weft_add_test_program(random_networks random_cases random/on_cpu.cpp)
  weft_add_test_program(random_files random_cases random/as_files.cpp)
  foreach(program kernel_tests random_networks random_files)
    set_target_properties(${program} PROPERTIES SUFFIX .cjs)
    target_link_options(${program} PRIVATE -sENVIRONMENT=node)
  endforeach()

  add_library(gpu_connection OBJECT gpu/programs/connection.cpp ../wasm/gpu/web_host.cpp)
  target_link_libraries(gpu_connection PUBLIC weft_gpu test_support)
  weft_add_test_program(gpu_kernel_tests kernels_cases gpu/programs/kernels.cpp gpu/programs/tiling_test.cpp)
  weft_add_test_program(gpu_random_networks random_cases gpu/programs/random.cpp)
  foreach(program gpu_kernel_tests gpu_random_networks)
    set_target_properties(${program} PROPERTIES SUFFIX .mjs)
    target_link_libraries(${program} PRIVATE gpu_connection)
    # gpu/programs/connection.mjs starts it, and supplies the imports that Emscripten doesn't know.
    target_link_options(
      ${program} PRIVATE -sENVIRONMENT=web -sJSPI -Wno-experimental -sINVOKE_RUN=0 -sEXPORTED_RUNTIME_METHODS=callMain
      -sERROR_ON_UNDEFINED_SYMBOLS=0 -sWARN_ON_UNDEFINED_SYMBOLS=0)
  endforeach()
else()
  find_package(GTest REQUIRED)

  file(GLOB_RECURSE sources CONFIGURE_DEPENDS core/*.cpp)
  add_executable(core_tests ${sources})
  target_include_directories(core_tests PRIVATE core)
  target_link_libraries(core_tests PRIVATE weft weft_internals GTest::gtest_main)
  target_precompile_headers(core_tests PRIVATE <gtest/gtest.h> <random>)

  if(CMAKE_CXX_FLAGS MATCHES fuzzer-no-link)
    file(GLOB sources CONFIGURE_DEPENDS fuzz/*.cpp)
    add_executable(fuzzer ${sources})
    target_link_libraries(fuzzer PRIVATE weft weft_internals)
    target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
  endif()
endif()

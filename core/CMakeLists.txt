include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

find_program(WEFT_FLATC flatc NO_CMAKE_FIND_ROOT_PATH REQUIRED)
set(generated ${PROJECT_BINARY_DIR}/generated)
file(GLOB_RECURSE schemas CONFIGURE_DEPENDS *.fbs)
foreach(schema IN LISTS schemas)
  cmake_path(GET schema STEM stem)
  add_custom_command(
    OUTPUT ${generated}/${stem}_generated.h
    COMMAND ${WEFT_FLATC} --cpp --scoped-enums -o ${generated} ${schema}
    DEPENDS ${schemas}
    VERBATIM)
  list(APPEND schema_headers ${generated}/${stem}_generated.h)
endforeach()
add_custom_target(weft_schemas DEPENDS ${schema_headers})

# What the core, the bindings and the tests see, and users of the library don't.
add_library(weft_internals INTERFACE)
add_dependencies(weft_internals weft_schemas)
target_include_directories(weft_internals INTERFACE .)
target_include_directories(weft_internals SYSTEM INTERFACE ${generated})
weft_use_headers(weft_internals flatbuffers/flatbuffers.h)
weft_use_headers(weft_internals protozero/pbf_reader.hpp ${PROJECT_SOURCE_DIR}/node_modules/protozero)
foreach(header algorithm array bit cmath cstdint cstring functional limits map memory numeric optional set span
               stdexcept string string_view tuple unordered_map unordered_set utility variant vector)
  target_precompile_headers(weft_internals INTERFACE <${header}>)
endforeach()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
file(GLOB_RECURSE gpu_sources CONFIGURE_DEPENDS backends/gpu/*.cpp codegen/wgsl/*.cpp)
file(GLOB ahead_sources CONFIGURE_DEPENDS ahead/*.cpp)
list(REMOVE_ITEM sources ${gpu_sources} ${ahead_sources})
# The npm package leaves out the operators that few models use, and links them when one needs them.
if(EMSCRIPTEN)
  set(rare_sources ${sources})
  list(FILTER rare_sources INCLUDE REGEX "/rare/[^/]+$")
  list(REMOVE_ITEM sources ${rare_sources})
  set_source_files_properties(formats/rare_readers.cpp PROPERTIES COMPILE_DEFINITIONS WEFT_LINKS_RARE_READERS_LATER)
  add_library(weft_rare STATIC EXCLUDE_FROM_ALL ${rare_sources})
  target_link_libraries(weft_rare PUBLIC weft PRIVATE weft_internals)
endif()
add_library(weft STATIC ${sources})
add_library(weft::weft ALIAS weft)
target_compile_features(weft PUBLIC cxx_std_20)
target_include_directories(weft PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_link_libraries(weft PRIVATE $<BUILD_INTERFACE:weft_internals>)
# Otherwise FlexBuffers' header refers to a locale object in the FlatBuffers library, which isn't linked.
file(GLOB flexbuffers_sources CONFIGURE_DEPENDS formats/tflite/rare/*.cpp)
set_source_files_properties(formats/tflite/detection_operators.cpp ${flexbuffers_sources}
                            PROPERTIES COMPILE_DEFINITIONS FLATBUFFERS_LOCALE_INDEPENDENT=0)

# GpuAcc is apart, so that a page that doesn't ask for it doesn't download it.
add_library(weft_gpu STATIC EXCLUDE_FROM_ALL ${gpu_sources})
target_link_libraries(weft_gpu PUBLIC weft PRIVATE $<BUILD_INTERFACE:weft_internals>)

# So is compiling ahead, which only the npm package offers.
add_library(weft_ahead STATIC EXCLUDE_FROM_ALL ${ahead_sources})
target_link_libraries(weft_ahead PUBLIC weft PRIVATE weft_internals)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/weft)
install(TARGETS weft EXPORT weft INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/ TYPE INCLUDE)
install(EXPORT weft NAMESPACE weft:: FILE weftConfig.cmake DESTINATION ${package_dir})
write_basic_package_version_file(weftConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/weftConfigVersion.cmake DESTINATION ${package_dir})

# What any wasm program needs to compile and call generated kernels: the package, and the kernel tests.
add_library(weft_wasm_host INTERFACE)
file(GLOB host_sources CONFIGURE_DEPENDS module_compiler*.cpp)
target_sources(weft_wasm_host INTERFACE ${host_sources})
target_include_directories(weft_wasm_host INTERFACE .)
target_link_libraries(weft_wasm_host INTERFACE weft weft_internals)
target_link_options(
  weft_wasm_host INTERFACE -sALLOW_MEMORY_GROWTH -sMAXIMUM_MEMORY=4GB -sINITIAL_HEAP=1MB -sALLOW_TABLE_GROWTH
  -sSTACK_SIZE=1MB
  # The memory never shrinks, so it should not grow far past what is needed.
  -sMEMORY_GROWTH_GEOMETRIC_CAP=8MB
  # With the stack below the static data, an overflow traps instead of overwriting it.
  -Wl,--stack-first)
file(GLOB js_libraries CONFIGURE_DEPENDS *.js)
foreach(library IN LISTS js_libraries)
  target_link_options(weft_wasm_host INTERFACE "SHELL:--js-library \"${library}\"")
endforeach()
set_property(TARGET weft_wasm_host PROPERTY INTERFACE_LINK_DEPENDS ${js_libraries})

# A side module, NAME.wasm, is the bindings in the folder NAME and a library of the core. It is linked into a running
# core when it is first needed, and calls that for all else.
function(weft_add_side_module name library)
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.cpp)
  add_executable(${name}_module ${sources} $<TARGET_OBJECTS:${library}>)
  set_target_properties(${name}_module PROPERTIES OUTPUT_NAME ${name} SUFFIX .wasm RUNTIME_OUTPUT_DIRECTORY side)
  foreach(target ${name}_module ${library})
    target_compile_options(${target} PRIVATE -fPIC -fvisibility=hidden)
  endforeach()
  target_include_directories(${name}_module PRIVATE . ../core/include)
  target_link_libraries(${name}_module PRIVATE weft_internals)
  # The link table takes the types of the module's imports from its temporary files.
  target_link_options(${name}_module PRIVATE -sSIDE_MODULE=2 -Wl,-Bsymbolic -Wl,--save-temps)
  set(side_modules ${side_modules} $<TARGET_FILE:${name}_module> PARENT_SCOPE)
endfunction()

weft_add_side_module(gpu weft_gpu)
weft_add_side_module(compiler weft_ahead)
weft_add_side_module(operators weft_rare)

# The addresses of all that side modules import. It is rewritten, and the core linked again, only when that list changes.
find_program(WEFT_NODE node NO_CMAKE_FIND_ROOT_PATH REQUIRED)
set(write_link_table ${CMAKE_CURRENT_SOURCE_DIR}/toolchain/write-link-table.mjs)
add_custom_command(
  OUTPUT link_table.cpp
  COMMAND ${WEFT_NODE} ${write_link_table} link_table.cpp ${side_modules}
  DEPENDS ${write_link_table} toolchain/side-modules.mjs ${side_modules}
  VERBATIM)
# Its declarations would clash with the headers'.
set_source_files_properties(link_table.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(weft_module ${sources} link_table.cpp)
set_target_properties(weft_module PROPERTIES OUTPUT_NAME core)
target_link_libraries(weft_module PRIVATE weft_wasm_host embind)
target_link_options(
  weft_module PRIVATE --no-entry -sMODULARIZE -sEXPORT_ES6 -sEXPORT_NAME=createCore -sDYNAMIC_EXECUTION=0
  -sFILESYSTEM=0 -sASSERTIONS=0
  # The caller compiles the module, so the glue needs nothing of its host and runs in Node too.
  -sENVIRONMENT=web -sINCOMING_MODULE_JS_API=instantiateWasm,print,printErr,onAbort
  -sEXPORTED_FUNCTIONS=_malloc,_free,_WeftLinkTable -sEXPORTED_RUNTIME_METHODS=wasmMemory,stackSave,stackRestore)

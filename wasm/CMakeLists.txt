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

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(weft_module ${sources})
set_target_properties(weft_module PROPERTIES OUTPUT_NAME core)
target_link_libraries(weft_module PRIVATE weft_wasm_host embind)
target_link_options(
  weft_module PRIVATE --no-entry -sMODULARIZE -sEXPORT_ES6 -sEXPORT_NAME=createCore -sDYNAMIC_EXECUTION=0
  -sFILESYSTEM=0 -sASSERTIONS=0
  # The caller compiles the module, so the glue needs nothing of its host and runs in Node too.
  -sENVIRONMENT=web -sINCOMING_MODULE_JS_API=instantiateWasm,print,printErr,onAbort
  -sEXPORTED_FUNCTIONS=_malloc,_free -sEXPORTED_RUNTIME_METHODS=HEAPU8,wasmMemory,stackSave,stackRestore
  -sEXPORT_EXCEPTION_HANDLING_HELPERS)

# Builds only if each installed header compiles by itself, and each class that one names is defined in one.
cmake_minimum_required(VERSION 3.25)
project(headers LANGUAGES CXX)

set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
find_package(weft REQUIRED)
get_target_property(folder weft::weft INTERFACE_INCLUDE_DIRECTORIES)
file(GLOB_RECURSE headers RELATIVE ${folder} ${folder}/*)
if(NOT "weft/weft.h" IN_LIST headers)
  message(FATAL_ERROR "The headers are not in ${folder}")
endif()

foreach(header IN LISTS headers)
  file(WRITE ${PROJECT_BINARY_DIR}/${header}.cpp "#include <${header}>\n")
  list(APPEND sources ${PROJECT_BINARY_DIR}/${header}.cpp)
  string(APPEND includes "#include <${header}>\n")

  # A nested class is indented, and may stay opaque: it is how a class hides what it holds.
  file(READ ${folder}/${header} text)
  string(REGEX MATCHALL "(\n|friend )(class|struct) [A-Za-z0-9]+" declarations "${text}")
  foreach(declaration IN LISTS declarations)
    string(REGEX MATCH "[A-Za-z0-9]+$" name "${declaration}")
    if(text MATCHES "(\n|friend )(class|struct) ${name};" AND NOT text MATCHES "\n +(class|struct) ${name};")
      string(APPEND checks "static_assert(sizeof(weft::${name}) > 0);  // Named in ${header}\n")
    endif()
  endforeach()
endforeach()
file(WRITE ${PROJECT_BINARY_DIR}/main.cpp "${includes}${checks}int main() {}\n")

add_executable(headers ${sources} ${PROJECT_BINARY_DIR}/main.cpp)
target_link_libraries(headers PRIVATE weft::weft)
target_compile_options(headers PRIVATE -Wall -Wextra -Werror)

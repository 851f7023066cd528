# A user's project: it sees only the installed package.
cmake_minimum_required(VERSION 3.25)
project(example LANGUAGES CXX)

set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
find_package(weft REQUIRED)
add_executable(example example.cpp)
target_link_libraries(example PRIVATE weft::weft)

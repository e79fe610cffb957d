# A project that uses an installed warpsmith, both as a build step and as a library.
cmake_minimum_required(VERSION 3.22)
project(consumer CXX)

find_package(warpsmith 0.1 REQUIRED COMPONENTS core)

warpsmith_add_cubin(fill fill.sass ARCH sm_90 DEFINES value=7)

add_executable(assemble assemble.cpp)
target_link_libraries(assemble PRIVATE warpsmith::core)

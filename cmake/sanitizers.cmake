# A clang build with the sanitizers named in WARPSMITH_SANITIZERS. `./dev sanitize` and `./dev fuzz` pass
# this file as CMAKE_PROJECT_INCLUDE.
add_compile_options(-fsanitize=${WARPSMITH_SANITIZERS} -fno-sanitize-recover=all -gline-tables-only)
add_link_options(-fsanitize=${WARPSMITH_SANITIZERS})
add_compile_definitions(_GLIBCXX_ASSERTIONS)

function(add_fuzzers)
  file(GLOB sources CONFIGURE_DEPENDS tests/fuzz/*.cpp)
  foreach(source ${sources})
    get_filename_component(name ${source} NAME_WE)
    add_executable(fuzz_${name} ${source})
    target_link_libraries(fuzz_${name} PRIVATE warpsmith_host)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  endforeach()
  # The rest of the server would take minutes to compile.
  target_sources(fuzz_framing PRIVATE server/lsp/framing.cpp)
endfunction()

if(WARPSMITH_SANITIZERS MATCHES fuzzer)
  add_compile_options(-O1)
  cmake_language(DEFER CALL add_fuzzers)
endif()
include(${CMAKE_CURRENT_LIST_DIR}/precompile.cmake)

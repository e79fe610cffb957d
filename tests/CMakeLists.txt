# Each folder with *_test.cpp files is one doctest program, test_<folder>.
add_compile_options(-O0)
add_compile_definitions(DOCTEST_CONFIG_SUPER_FAST_ASSERTS)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(test_support STATIC ${support_sources})
target_link_libraries(test_support PUBLIC warpsmith_cli)
set_source_files_properties(support/paths.cpp PROPERTIES COMPILE_DEFINITIONS
  "WARPSMITH_SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\";WARPSMITH_BINARY_DIR=\"${PROJECT_BINARY_DIR}\"")

# A test puts its folder on LD_LIBRARY_PATH, and `warpsmith run` then finds it in place of the driver.
add_library(mock_cuda SHARED support/mock_cuda/driver.cpp)
set_target_properties(mock_cuda PROPERTIES OUTPUT_NAME cuda SOVERSION 1
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/mock_cuda)
add_dependencies(test_support mock_cuda)

file(GLOB suite_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*_test.cpp)
list(TRANSFORM suite_files REPLACE "/.*" "" OUTPUT_VARIABLE suites)
list(REMOVE_DUPLICATES suites)
foreach(suite ${suites})
  file(GLOB sources CONFIGURE_DEPENDS ${suite}/*.cpp)
  add_executable(test_${suite} ${sources})
  target_link_libraries(test_${suite} PRIVATE test_support)
  add_test(NAME ${suite} COMMAND test_${suite})
endforeach()

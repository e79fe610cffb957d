# Each folder with *_test.cpp files is one doctest program, test_<folder>.
add_compile_options(-O0)
add_compile_definitions(DOCTEST_CONFIG_SUPER_FAST_ASSERTS)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(test_support STATIC ${support_sources})
target_link_libraries(test_support PUBLIC warpsmith_cli)
add_executable(stand_in support/stand_in/main.cpp)
target_link_libraries(stand_in PRIVATE ${system_libraries})
add_dependencies(test_support stand_in)

set(programs ${PROJECT_BINARY_DIR})
if(WIN32)
  add_executable(perl cross/windows/perl.cpp)
  target_link_libraries(perl PRIVATE windows_manifest)
  target_compile_definitions(perl PRIVATE HOST_FOLDER="${programs}/perl")
  set_target_properties(perl PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${programs}/perl)
elseif(CMAKE_CROSSCOMPILING)
  # The kernel cannot start what the tests would start, so they get scripts that call the emulator.
  set(programs ${PROJECT_BINARY_DIR}/emulated)
  list(JOIN CMAKE_CROSSCOMPILING_EMULATOR "' '" emulator)
  foreach(program warpsmith stand_in)
    file(GENERATE OUTPUT ${programs}/${program} CONTENT "#!/bin/sh\nexec '${emulator}' '$<TARGET_FILE:${program}>' \"$@\"\n"
         FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE)
  endforeach()
endif()
set_source_files_properties(support/paths.cpp PROPERTIES COMPILE_DEFINITIONS
  "WARPSMITH_SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\";WARPSMITH_PROGRAM_DIR=\"${programs}\"")

# A test puts its folder on LD_LIBRARY_PATH, and `warpsmith run` then finds it in place of the driver.
add_library(mock_cuda SHARED support/mock_cuda/driver.cpp)
if(WIN32)
  set_target_properties(mock_cuda PROPERTIES PREFIX "" OUTPUT_NAME nvcuda RUNTIME_OUTPUT_DIRECTORY ${programs}/mock_cuda)
  add_custom_target(beside_mock_cuda ALL ${CMAKE_COMMAND} -E copy $<TARGET_FILE:warpsmith> ${programs}/mock_cuda)
  add_dependencies(beside_mock_cuda warpsmith mock_cuda)
else()
  set_target_properties(mock_cuda PROPERTIES OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${programs}/mock_cuda)
endif()
add_dependencies(test_support mock_cuda)

file(GLOB suite_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*_test.cpp)
list(TRANSFORM suite_files REPLACE "/.*" "" OUTPUT_VARIABLE suites)
list(REMOVE_DUPLICATES suites)
if(CMAKE_CROSSCOMPILING)
  # It is about the checkout, not the program.
  list(REMOVE_ITEM suites project)
endif()
foreach(suite ${suites})
  file(GLOB sources CONFIGURE_DEPENDS ${suite}/*.cpp)
  add_executable(test_${suite} ${sources})
  target_link_libraries(test_${suite} PRIVATE test_support)
  add_test(NAME ${suite} COMMAND test_${suite})
endforeach()

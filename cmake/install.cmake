# `cmake --install` and the packages: the program, the Neovim plugin, the manual, and a CMake package.
include(CMakePackageConfigHelpers)

install(TARGETS warpsmith DESTINATION bin)
install(DIRECTORY docs/ DESTINATION share/doc/warpsmith/docs)
install(FILES LICENSE README.md DESTINATION share/doc/warpsmith OPTIONAL)

foreach(script bash-completion/completions/warpsmith fish/vendor_completions.d/warpsmith.fish zsh/site-functions/_warpsmith)
  string(REGEX MATCH "^[a-z]+" shell ${script})
  install(CODE "execute_process(COMMAND \"$<TARGET_FILE:warpsmith>\" completion ${shell}
                OUTPUT_FILE \"${PROJECT_BINARY_DIR}/completion.${shell}\" COMMAND_ERROR_IS_FATAL ANY)")
  cmake_path(GET script PARENT_PATH folder)
  cmake_path(GET script FILENAME name)
  install(FILES ${PROJECT_BINARY_DIR}/completion.${shell} DESTINATION share/${folder} RENAME ${name})
endforeach()

# Neovim loads what it finds here if the prefix is /usr, /usr/local or ~/.local.
set(plugin share/nvim/site/pack/warpsmith/start/warpsmith)
set_target_properties(warpsmith_grammar PROPERTIES POSITION_INDEPENDENT_CODE ON)
add_library(neovim_parser MODULE $<TARGET_OBJECTS:warpsmith_grammar>)
set_target_properties(neovim_parser PROPERTIES PREFIX "" OUTPUT_NAME nvsass LINKER_LANGUAGE C)
add_dependencies(warpsmith neovim_parser)
install(TARGETS neovim_parser DESTINATION ${plugin}/parser)
install(DIRECTORY editors/neovim/ DESTINATION ${plugin} PATTERN ".*" EXCLUDE PATTERN queries EXCLUDE)
install(DIRECTORY grammar/queries/ DESTINATION ${plugin}/queries/nvsass)

# The core's archives, each before those that it uses.
get_directory_property(targets BUILDSYSTEM_TARGETS)
set(core_libraries warpsmith_grammar)
foreach(target ${targets})
  if(target MATCHES "^warpsmith_(.+)")
    if(IS_DIRECTORY ${PROJECT_SOURCE_DIR}/core/${CMAKE_MATCH_1})
      list(PREPEND core_libraries ${target})
    endif()
  endif()
endforeach()
install(TARGETS ${core_libraries} DESTINATION lib/warpsmith)
install(DIRECTORY core DESTINATION include/warpsmith FILES_MATCHING PATTERN "*.hpp" PATTERN "*.inc" PATTERN data EXCLUDE)
configure_file(cmake/warpsmith-config.cmake.in warpsmith-config.cmake @ONLY)
write_basic_package_version_file(warpsmith-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/warpsmith-config.cmake ${PROJECT_BINARY_DIR}/warpsmith-config-version.cmake
              cmake/dependencies.cmake DESTINATION lib/cmake/warpsmith)

set(CPACK_GENERATOR TGZ DEB)
set(CPACK_PACKAGE_FILE_NAME warpsmith-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Language server, checker and assembler for NVIDIA SASS")
set(CPACK_PACKAGE_CONTACT "The warpsmith project")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "Reads, checks and edits the machine code of GPUs from Maxwell to Blackwell.")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS perl)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libfmt-dev, liblz4-dev, libtree-sitter-dev, libzstd-dev")
include(CPack)

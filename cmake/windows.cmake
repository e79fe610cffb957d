# Windows 10, by mingw-w64.
enable_language(RC)
add_compile_definitions(_WIN32_WINNT=0x0A00 WIN32_LEAN_AND_MEAN _FILE_OFFSET_BITS=64 BOOST_PROCESS_USE_STD_FS)
# Unoptimised files have more sections than a plain object can hold.
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Wa,-mbig-obj>")
# The stack that Linux gives, which the limits on nesting count on.
add_link_options(-Wl,--stack,8388608)

# A linker would not take the manifest out of an archive.
add_library(windows_manifest INTERFACE)
target_sources(windows_manifest INTERFACE ${PROJECT_SOURCE_DIR}/server/host/windows/manifest.rc)
set(system_libraries windows_manifest ws2_32 mswsock)

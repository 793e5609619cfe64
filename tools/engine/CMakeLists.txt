# The engine, its tests and its benchmarks, without R. Needs Eigen and doctest.
cmake_minimum_required(VERSION 3.18)
project(neuralsbi_engine CXX)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
option(SANITIZE "Build with AddressSanitizer and UBSan" OFF)
set(LIBTORCH_HOME $ENV{LIBTORCH_HOME} CACHE PATH "Where LibTorch is, to build its executor too")

find_package(Eigen3 REQUIRED)
find_package(Threads REQUIRED)
find_path(DOCTEST_HEADERS doctest/doctest.h REQUIRED)
include_directories(SYSTEM ${DOCTEST_HEADERS})

add_compile_options(-Wall -Wextra -Werror)
if(SANITIZE)
  add_compile_options(-O1 -g1 -fsanitize=address,undefined -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
else()
  add_compile_options(-O2)
endif()

# The bindings are the files directly in src, and the engine is its folders.
get_filename_component(SOURCE_DIR ../../src ABSOLUTE)
file(GLOB ENGINE_SOURCES CONFIGURE_DEPENDS ${SOURCE_DIR}/*/*.cpp)
list(FILTER ENGINE_SOURCES EXCLUDE REGEX /src/torch/)
add_library(engine STATIC ${ENGINE_SOURCES})
target_include_directories(engine PUBLIC ${SOURCE_DIR})
target_link_libraries(engine PUBLIC Eigen3::Eigen Threads::Threads)

file(GLOB TEST_SOURCES CONFIGURE_DEPENDS tests/*.cpp)
add_executable(engine_tests ${TEST_SOURCES})
target_link_libraries(engine_tests engine)

add_executable(kernel_bench ../bench/kernels.cpp)
target_link_libraries(kernel_bench engine)

add_executable(step_bench ../bench/steps.cpp)
target_link_libraries(step_bench engine)

if(LIBTORCH_HOME)
  # The script that `configure` uses. LibTorch's own CMake files would need the CUDA compiler.
  set(EXECUTOR ${PROJECT_BINARY_DIR}/neuralsbi_torch${CMAKE_SHARED_LIBRARY_SUFFIX})
  file(GLOB EXECUTOR_SOURCES CONFIGURE_DEPENDS ${SOURCE_DIR}/torch/*)
  file(CONFIGURE OUTPUT libtorch_home.txt CONTENT ${LIBTORCH_HOME})  # another one rebuilds it
  add_custom_command(OUTPUT ${EXECUTOR}
    COMMAND ${CMAKE_COMMAND} -E env CXX=${CMAKE_CXX_COMPILER} "CXXFLAGS=-Wall -Wextra -Werror"
            sh ${SOURCE_DIR}/torch/build.sh ${LIBTORCH_HOME} ${EXECUTOR}
    DEPENDS ${EXECUTOR_SOURCES} ${SOURCE_DIR}/backend/device.h ${SOURCE_DIR}/graph/op.h
            ${PROJECT_BINARY_DIR}/libtorch_home.txt
    VERBATIM)
  add_custom_target(executor DEPENDS ${EXECUTOR})
  add_library(torch_executor SHARED IMPORTED)
  set_target_properties(torch_executor PROPERTIES IMPORTED_LOCATION ${EXECUTOR})

  file(GLOB TORCH_TEST_SOURCES CONFIGURE_DEPENDS torch_tests/*.cpp)
  add_executable(torch_tests ${TORCH_TEST_SOURCES})
  target_link_libraries(torch_tests engine)
  target_compile_definitions(step_bench PRIVATE NSBI_HAS_TORCH)
  foreach(program torch_tests step_bench)
    target_link_libraries(${program} torch_executor)
    add_dependencies(${program} executor)
  endforeach()
endif()

# The engine and its tests, without R. Needs Eigen and doctest.
cmake_minimum_required(VERSION 3.18)
project(neuralsbi_engine CXX)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
option(SANITIZE "Build with AddressSanitizer and UBSan" OFF)

find_package(Eigen3 REQUIRED)
find_package(Threads REQUIRED)
find_package(doctest REQUIRED)

add_compile_options(-Wall -Wextra -Werror)
if(SANITIZE)
  add_compile_options(-O1 -g1 -fsanitize=address,undefined -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
else()
  add_compile_options(-O2)
endif()

# The bindings are the files directly in src, and the engine is its folders.
set(SOURCE_DIR ${PROJECT_SOURCE_DIR}/../../src)
file(GLOB ENGINE_SOURCES CONFIGURE_DEPENDS ${SOURCE_DIR}/*/*.cpp)
add_library(engine STATIC ${ENGINE_SOURCES})
target_include_directories(engine PUBLIC ${SOURCE_DIR})
target_link_libraries(engine PUBLIC Eigen3::Eigen Threads::Threads)

file(GLOB TEST_SOURCES CONFIGURE_DEPENDS tests/*.cpp)
add_executable(engine_tests ${TEST_SOURCES})
target_link_libraries(engine_tests engine doctest::doctest)

add_executable(kernel_bench ../bench/kernels.cpp)
target_link_libraries(kernel_bench engine)

#pragma once

#include <stdexcept>

namespace nsbi {

// Guards memory against a malformed model, such as one read from a damaged file.
inline void require(bool condition, const char* expectation) {
  if (!condition) throw std::invalid_argument(expectation);
}

}  // namespace nsbi

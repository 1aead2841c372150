#pragma once

#include <gtest/gtest.h>
#include <rapidcheck.h>

namespace cuwhy::test {

// Checks a property on the same hundred inputs every time.
template <class Property>
void expect_property(Property property) {
  ::setenv("RC_PARAMS", "seed=1 max_success=100", 0);
  EXPECT_TRUE(rc::check(property));
}

}  // namespace cuwhy::test

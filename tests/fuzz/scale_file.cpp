#include <sstream>

#include "fuzz.h"
#include "io/libsvm/libsvm_tools.h"

namespace {

std::string rewritten(const std::string& bytes) {
  std::istringstream stream(bytes);
  karush::LibsvmScaling scaling;
  read_scaling(stream, "input", scaling);
  return format_scaling(scaling);
}

}  // namespace

void parse(const std::string& bytes) {
  const std::string once = rewritten(bytes);
  expect(read_back([&] { return rewritten(once); }) == once);
}

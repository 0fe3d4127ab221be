#include <sstream>

#include "fuzz.h"
#include "libsvm/ranges.h"

namespace {

std::string rewritten(const std::string& bytes) {
  std::istringstream stream(bytes);
  karush::cli::Scaling scaling;
  read_scaling(stream, "input", scaling);
  return format_scaling(scaling);
}

}  // namespace

void parse(const std::string& bytes) {
  const std::string once = rewritten(bytes);
  expect(read_back([&] { return rewritten(once); }) == once);
}

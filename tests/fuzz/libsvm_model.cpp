#include "io/libsvm/libsvm_model.h"

#include <sstream>

#include "fuzz.h"

void parse(const std::string& bytes) {
  std::istringstream stream(bytes);
  const karush::Model model = karush::read_libsvm_model(stream, "input");
  std::istringstream written(karush::to_libsvm_model(model));
  const karush::Model copy =
      read_back([&] { return karush::read_libsvm_model(written, "output"); });
  expect(karush::to_libsvm_model(copy) == written.str());
  use(model);
}

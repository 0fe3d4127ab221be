#include "fuzz.h"
#include "io/model/envelope.h"

/// The checksum is made right, or no change would get past it.
void parse(const std::string& bytes) {
  const std::string unsealed = bytes.substr(0, bytes.size() - sizeof(std::uint64_t));
  use(karush::Model::from_bytes(karush::seal_envelope(karush::ByteWriter(unsealed))));
}

#include "fuzz.h"
#include "io/model/envelope.h"

/// The checksum is made right, or no change would get past it.
void parse(const std::string& bytes) {
  const std::string unsealed = bytes.substr(0, bytes.size() - sizeof(std::uint64_t));
  const karush::Model model =
      karush::Model::from_bytes(karush::seal_envelope(karush::ByteWriter(unsealed)));
  use(model);
  karush::TableCells table{.rows = {{}, {}}};
  for (const karush::TableColumn& column : model.annotations().table.columns) {
    table.header.push_back(column.name);
    table.rows[0].emplace_back(column.is_time ? "13/02/2024" : "1.5");
    table.rows[1].push_back(column.categories.empty() ? "" : column.categories.back());
  }
  if (!table.header.empty()) expect(predict(model, table, {.threads = 1}).labels.size() == 2);
}

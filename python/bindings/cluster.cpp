#include "backends/cluster/driver.h"
#include "backends/cluster/shard.h"
#include "conversions.h"

namespace karush::python {
namespace {

// Messages are arrays of bytes, which Dask sends without a copy.

nb::object to_message(std::string bytes) {
  return to_array<std::string, std::uint8_t>(std::move(bytes));
}

std::string_view bytes_of(const Vector<std::uint8_t>& message) {
  return {reinterpret_cast<const char*>(message.data()), message.size()};
}

Model train_on_cluster(nb::handle transport, const SvmOptions& options, const Control& control) {
  const auto deal = [transport] {
    const nb::gil_scoped_acquire held;
    return nb::cast<std::size_t>(transport.attr("deal")());
  };
  const auto exchange = [transport](std::vector<std::string> requests,
                                    const cluster::ReadReply& read) {
    const nb::gil_scoped_acquire held;
    nb::list sent;
    for (std::string& request : requests) sent.append(to_message(std::move(request)));
    const nb::object replies = transport.attr("exchange")(sent);
    for (const nb::handle reply : replies) {
      const auto message = nb::cast<Vector<std::uint8_t>>(reply);
      ByteReader reader(bytes_of(message));
      read(reader);
    }
    return nb::len(replies) > 0;
  };
  const nb::gil_scoped_release released;
  return cluster::train({.deal = deal, .exchange = exchange}, options, control);
}

}  // namespace

void bind_cluster(nb::module_& module) {
  nb::class_<cluster::Shard>(module, "Shard")
      .def(
          "__init__",
          [](cluster::Shard* shard, const Data& data, Index first_row, int threads) {
            new (shard) cluster::Shard(data.view(), first_row, threads);
          },
          nb::keep_alive<1, 2>())
      .def("answer", [](cluster::Shard& shard, const Vector<std::uint8_t>& request) {
        return to_message(without_gil([&] { return shard.answer(bytes_of(request)); }));
      });
  module.def("train_on_cluster", train_on_cluster);
}

}  // namespace karush::python

#include <nanobind/stl/optional.h>

#include "backends/cluster/driver.h"
#include "backends/cluster/shard.h"
#include "conversions.h"

namespace karush::python {
namespace {

using namespace nb::literals;

nb::bytes to_bytes(const std::string& bytes) { return nb::bytes(bytes.data(), bytes.size()); }

Model train_on_cluster(nb::handle transport, const SvmOptions& options, const Control& resources,
                       std::optional<double> time_limit, nb::handle report) {
  const auto deal = [transport] {
    const nb::gil_scoped_acquire held;
    return nb::cast<std::size_t>(transport.attr("deal")());
  };
  const auto exchange = [transport](const std::vector<std::string>& requests) {
    const nb::gil_scoped_acquire held;
    nb::list sent;
    for (const std::string& request : requests) sent.append(to_bytes(request));
    std::vector<std::string> replies;
    for (const nb::handle reply : transport.attr("exchange")(sent)) {
      const nb::bytes bytes(reply);
      replies.emplace_back(bytes.c_str(), bytes.size());
    }
    return replies;
  };
  const Control control = make_control(resources, time_limit, report);
  return without_gil(
      [&] { return cluster::train({.deal = deal, .exchange = exchange}, options, control); });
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
      .def("answer", [](cluster::Shard& shard, const nb::bytes& request) {
        const std::string_view bytes(request.c_str(), request.size());
        return to_bytes(without_gil([&] { return shard.answer(bytes); }));
      });
  module.def("train_on_cluster", train_on_cluster, "transport"_a, "options"_a, "resources"_a,
             "time_limit"_a.none(), "report"_a.none());
}

}  // namespace karush::python

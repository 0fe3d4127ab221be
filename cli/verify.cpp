#include <iostream>

#include "base/require.h"
#include "input.h"
#include "report.h"
#include "rows.h"

namespace karush::cli {

ExitCode run(const VerifyArguments& arguments, const CommonArguments& common) {
  const Model model = read_model(arguments.model);
  const TrainingRows data = read_as_trained(arguments.data, model, arguments.table);
  const Certificate certificate =
      with_context(arguments.data, [&] { return verify(model, data.dataset(), common.control()); });
  Report report;
  report.add("tol", model.options().tol, "tolerance", text("{:g}", model.options().tol));
  report.add(certificate);
  report.print(std::cout, common);
  if (is_solved(certificate.status)) return ExitCode::success;
  return complain(text("{} is not optimal for {}", arguments.model, arguments.data),
                  ExitCode::not_optimal);
}

}  // namespace karush::cli
